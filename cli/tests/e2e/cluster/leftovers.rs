//! The host returns to its former state, and what Drover did not make is not touched.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use rustix::process::Signal;

use super::harness::{
    Cluster, Group, Mount, Setup, always, eventually, job, lacks_cgroups, lacks_program, lacks_root, settles,
    wipe,
};

#[test]
fn an_agent_killed_at_each_step_of_setting_up_and_tearing_down_leaves_nothing() {
    const COUNT: usize = 6;
    let cluster = Cluster::start(Setup::SMALL);
    let agent = &cluster.agents[0];
    // The allocations reach a step one after another, so a kill catches the others at the steps around it.
    let kill_at = |step: &str, is_reached: &dyn Fn() -> bool| {
        eventually(step, is_reached);
        agent.restart();
    };
    let story = || {
        for round in 0..3 {
            let file = cluster.file(&job("shop", &[&Group::new("web", COUNT)]));
            let run = cluster.spawn(&format!("run {file}"));
            kill_at("a folder", &|| agent.folders().len() > 2 * round);
            kill_at("a start", &|| cluster.starts().len() > COUNT * round + 2 * round);
            run.succeed();
            let tasks = cluster.await_tasks(&["web:1"; COUNT]);
            assert_eq!(cluster.starts().len(), COUNT * (round + 1));

            let stop = cluster.spawn("stop --purge shop");
            kill_at("an exit", &|| tasks.iter().filter(|task| !task.is_alive()).count() > 2 * round);
            kill_at("a removal", &|| agent.folders().len() < COUNT - 2 * round);
            stop.succeed();
            cluster.await_agreement();
        }
    };
    always(|| cluster.check_that_no_task_runs_twice(), story);
    cluster.finish();
}

#[test]
fn a_folder_that_was_removed_by_hand_counts_as_removed() {
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 1)]));
    wipe(&cluster.agents[0].folder(cluster.await_tasks(&["web:1"])[0].allocation()));
    cluster.drover("stop shop");
    assert_eq!(cluster.site.processes(), []);
    cluster.finish();
}

#[test]
fn a_cgroup_that_was_removed_by_hand_counts_as_removed() {
    if lacks_cgroups() {
        return;
    }
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 1)]));
    let task = cluster.await_tasks(&["web:1"]).remove(0);
    let cgroup = cluster.cgroup_of(&task).unwrap();
    cluster.power_off(&cluster.agents[0]);
    eventually("the cgroup's removal", || fs::remove_dir(&cgroup).is_ok() || !cgroup.exists());
    cluster.drover("stop --detach shop");
    cluster.agents[0].start();
    cluster.await_agreement();
    eventually("the parent cgroup's removal", || !cgroup.parent().unwrap().exists());
    cluster.finish();
}

#[test]
fn what_lies_behind_a_symlink_or_beside_the_allocations_is_not_touched() {
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 1)]));
    let folder = cluster.agents[0].folder(cluster.await_tasks(&["web:1"])[0].allocation());
    fs::create_dir(cluster.site.path("volume")).unwrap();
    let kept = [cluster.site.path("volume/data"), folder.with_file_name("notes")];
    kept.iter().for_each(|path| fs::write(path, "precious").unwrap());
    symlink(cluster.site.path("volume"), folder.join("main/local/volume")).unwrap();

    cluster.agents[0].restart();
    cluster.drover("stop --purge shop");
    cluster.await_agreement();
    assert_eq!(kept.map(|path| fs::read_to_string(path).unwrap()), ["precious"; 2]);
    cluster.finish();
}

#[test]
fn mounts_in_a_folder_go_with_it_and_the_data_behind_them_stays() {
    if lacks_root() || lacks_program("mount") {
        return;
    }
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 1)]));
    let local = Path::new(cluster.await_tasks(&["web:1"])[0].variable("NOMAD_TASK_DIR")).to_owned();
    // A shared volume with a mount of its own, which a careless unmount of the copy would take too.
    let volume = cluster.site.path("volume");
    fs::create_dir_all(volume.join("inner")).unwrap();
    let shared = Mount::new(&["--bind", "--make-shared", volume.to_str().unwrap()], &volume);
    let inner = Mount::new(&["-t", "tmpfs", "inner"], &volume.join("inner"));
    let kept = ["volume/data", "volume/inner/data"].map(|name| cluster.site.write(name, "precious"));
    fs::create_dir(local.join("volume")).unwrap();
    fs::write(local.join("file"), "").unwrap();
    let mounts = [
        Mount::new(&["--rbind", volume.to_str().unwrap()], &local.join("volume")),
        Mount::new(&["--bind", &kept[0]], &local.join("file")),
    ];

    cluster.agents[0].restart();
    cluster.drover("stop --purge shop");
    cluster.await_agreement();
    assert!(!mounts.iter().any(Mount::exists));
    assert_eq!(kept.map(|path| fs::read_to_string(path).unwrap()), ["precious"; 2]);
    drop((inner, shared));
    cluster.finish();
}

/// A file that not even root can delete, until this is dropped.
struct Immutable<'a>(&'a Path);

impl<'a> Immutable<'a> {
    fn new(path: &'a Path) -> Self {
        fs::write(path, "").unwrap();
        assert!(Command::new("chattr").arg("+i").arg(path).status().unwrap().success());
        Self(path)
    }
}

impl Drop for Immutable<'_> {
    fn drop(&mut self) {
        let _ = Command::new("chattr").arg("-i").arg(self.0).status();
    }
}

#[test]
fn a_removal_that_fails_is_shown_by_the_audit_and_tried_until_it_succeeds() {
    if lacks_root() || lacks_program("chattr") {
        return;
    }
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 1)]));
    let task = cluster.await_tasks(&["web:1"]).remove(0);
    let path = Path::new(task.variable("NOMAD_TASK_DIR")).join("token");
    let obstacle = Immutable::new(&path);
    cluster.drover("stop --purge shop");
    let audit = cluster.spawn("audit").wait();
    let finding = format!("holds a folder of allocation {}", &task.allocation()[..8]);
    assert!(audit.code == Some(1) && audit.stdout.contains(&finding), "{audit:#?}");

    drop(obstacle);
    settles(|| cluster.agents[0].folders().len(), 0);
    cluster.finish();
}

#[test]
fn ctrl_c_on_dev_leaves_no_daemon_supervisor_or_cgroup() {
    let cluster = Cluster::start(Setup { agents: 0, ..Setup::SMALL });
    let web = Group::new("web", 2).script("trap '' INT TERM; (sleep 600 &); exec sleep 600");
    let dev = cluster.spawn(&format!("dev --http 127.0.0.1:0 {}", cluster.file(&job("shop", &[&web]))));
    let tasks = cluster.await_tasks(&["web:1"; 2]);
    let supervisors: Vec<_> = tasks.iter().map(|task| task.supervisor()).collect();
    let cgroups: Vec<_> = tasks.iter().filter_map(|task| cluster.cgroup_of(task)).collect();

    dev.signal(Signal::INT);
    dev.succeed();
    assert_eq!(cluster.site.processes(), []);
    assert!(
        !supervisors.iter().any(|it| it.is_alive())
            && !cgroups.iter().any(|it| it.parent().unwrap().exists())
    );
}
