//! An edit that is accepted is applied.

use std::{fs, path::PathBuf};

use drover_proto::api::{JobStanding, PlanResponse, decode};
use rustix::process::Signal;

use super::harness::{Cluster, Group, Process, Setup, job, settles};

/// All that can be seen of a one-task job, but for what differs between any two runs.
#[derive(Debug, PartialEq)]
struct Appearance {
    arguments: Vec<String>,
    environment: Vec<(String, String)>,
    work_dir: PathBuf,
    services: Vec<(String, u16, Vec<String>)>,
}

fn appearance(cluster: &Cluster, task: &Process) -> Appearance {
    let anonymous = |text: &str| text.replace(task.allocation(), "ID").replace(&task.allocation()[..8], "ID");
    let work_dir = fs::read_link(format!("/proc/{}/cwd", task.pid)).unwrap();
    Appearance {
        arguments: task.arguments.clone(),
        environment: task.environment.iter().map(|(name, value)| (name.clone(), anonymous(value))).collect(),
        work_dir: anonymous(work_dir.to_str().unwrap()).into(),
        services: cluster.catalogue().into_iter().map(|it| (it.service_name, it.port, it.tags)).collect(),
    }
}

#[test]
fn each_edit_gives_what_a_fresh_run_gives_and_the_plan_says_whether_it_restarts() {
    let cluster = Cluster::start(Setup::SMALL);
    let run = |group: &Group| {
        cluster.run(&job("shop", &[group]));
        cluster.await_tasks(&["web:1"]).remove(0)
    };
    let second = "service {\nname = \"second\"\nport = \"http\"\nprovider = \"nomad\"\n}";
    let edits: [(bool, &dyn Fn(Group) -> Group); 9] = [
        (false, &|it| it.with("service", r#"tags = ["new", "${NOMAD_ALLOC_INDEX}"]"#)),
        (false, &|it| it.with("group", second)),
        (false, &|it| it.with("task", &second.replace("second", "third"))),
        (true, &|it| it.with("port", "static = 15001")),
        (true, &|it| it.with("env", r#"UPSTREAM = "api:8080""#)),
        (true, &|it| it.with("group", r#"meta { owner = "ada" }"#)),
        (true, &|it| it.with("task", "resources {\ncpu = 50\nmemory = 32\n}")),
        (true, &|it| it.with("config", r#"work_dir = "/""#)),
        (true, &|it| it.script("exec sleep 601")),
    ];
    let mut web = Group::new("web", 1).with("port", "static = 15000");
    let mut task = run(&web);
    for (number, (restarts, edit)) in edits.into_iter().enumerate() {
        let before = appearance(&cluster, &task);
        web = edit(web);
        let plan = cluster.spawn(&format!("plan --json {}", cluster.file(&job("shop", &[&web])))).wait();
        let plan = decode::<PlanResponse>(plan.stdout.as_bytes()).unwrap().annotations.groups["web"].clone();
        assert_eq!([plan.destructive_update, plan.in_place_update], [restarts, !restarts].map(u64::from));

        let edited = run(&web);
        assert_eq!(edited != task, restarts, "edit {number}");
        let after = appearance(&cluster, &edited);
        assert_ne!(after, before, "edit {number}");
        cluster.drover("stop --purge shop");
        task = run(&web);
        assert_eq!(appearance(&cluster, &task), after, "edit {number}");
    }
    cluster.finish();
}

#[test]
fn a_kill_signal_and_restart_policy_edited_in_place_are_the_ones_that_count() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 1).listening_for(&["USR1", "USR2"]);
    let old = web.with("task", r#"kill_signal = "SIGUSR1""#).with("group", "restart {\ndelay = \"10m\"\n}");
    cluster.run(&job("shop", &[&old]));
    let tasks = cluster.await_tasks(&["web:1"]);
    let new = web.with("task", r#"kill_signal = "SIGUSR2""#).with("group", "restart {\ndelay = \"0s\"\n}");
    cluster.run(&job("shop", &[&new]));
    assert_eq!(cluster.tasks(), tasks);

    tasks[0].signal(Signal::KILL);
    settles(|| cluster.starts(), [tasks[0].allocation(); 2]);
    cluster.await_tasks(&["web:1"]);
    cluster.drover("stop shop");
    assert_eq!(cluster.site.read("signals"), "USR2\n");
    cluster.finish();
}

#[test]
fn an_edit_that_cannot_be_honoured_is_refused_and_changes_nothing() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 1);
    cluster.run(&job("shop", &[&web]));
    let ended = cluster
        .spawn(&format!("run {}", cluster.file(&job("shop", &[&web.with("task", "vault {}")]))))
        .wait();
    assert!(ended.code == Some(1) && ended.stderr.contains("Vault"), "{ended:#?}");
    assert_eq!(cluster.get::<JobStanding>("/v1/job/shop").version, 0);
    cluster.finish();
}
