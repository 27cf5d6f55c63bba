//! No process escapes its task, and no task is doubled.

use rustix::process::Signal;

use super::harness::{
    Cluster, Group, IDLE, Process, Setup, always, eventually, found, job, lacks_cgroups, lacks_program,
    lacks_root, settles,
};

/// Forks twice, starts a session of its own, and ignores every signal that it can.
const DAEMON: &str = "(trap '' HUP INT TERM; DAEMON=1 setsid sh -c 'sleep 600 &' &)";

fn daemons(cluster: &Cluster) -> Vec<Process> {
    let is_daemon =
        |it: &Process| it.variable("DAEMON") == "1" && it.arguments.first().is_some_and(|it| it == "sleep");
    cluster.site.processes().into_iter().filter(is_daemon).collect()
}

/// Runs tasks whose `script` leaves a daemon. After `harm`, each must have just one
/// daemon, and a stop must end them all before it returns.
fn with_daemons(count: usize, script: impl FnOnce(&Cluster) -> String, harm: impl FnOnce(&Cluster)) {
    if lacks_program("setsid") {
        return;
    }
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", count).script(&format!("{}; {IDLE}", script(&cluster)));
    let web = web.with("group", "restart {\ndelay = \"0s\"\n}").with("task", r#"kill_timeout = "1s""#);
    let story = || {
        cluster.submit(&job("shop", &[&web]));
        harm(&cluster);
        cluster.await_agreement();
        settles(|| daemons(&cluster).len(), count);
        cluster.drover("stop shop");
        assert_eq!(cluster.site.processes(), []);
    };
    always(|| cluster.check_that_no_task_runs_twice(), story);
    cluster.finish();
}

fn started(cluster: &Cluster) -> (Process, Process) {
    cluster.await_agreement();
    (cluster.await_tasks(&["web:1"]).remove(0), found("the daemon", || daemons(cluster).pop()))
}

fn kill_the_supervisor(cluster: &Cluster) {
    let (task, daemon) = started(cluster);
    task.supervisor().signal(Signal::KILL);
    settles(|| cluster.starts().len(), 2);
    assert!(!task.is_alive() && !daemon.is_alive(), "the task was restarted beside its old self");
}

#[test]
fn a_daemon_is_adopted_with_its_task_and_ends_with_it() {
    let harm = |cluster: &Cluster| {
        let (task, daemon) = started(cluster);
        cluster.agents[0].restart();
        eventually("the agent to be back", || cluster.spawn("logs shop").wait().code == Some(0));
        assert!(task.is_alive() && daemon.is_alive());
    };
    with_daemons(1, |_| DAEMON.to_owned(), harm);
}

#[test]
fn a_task_whose_supervisor_is_killed_is_replaced_daemon_and_all() {
    with_daemons(1, |_| DAEMON.to_owned(), kill_the_supervisor);
}

#[test]
fn a_daemon_that_hides_whose_it_is_does_not_outlive_a_killed_supervisor() {
    if !lacks_cgroups() {
        with_daemons(1, |_| format!("unset DROVER_TASK; {DAEMON}"), kill_the_supervisor);
    }
}

#[test]
fn a_supervisor_that_is_killed_while_the_agent_is_away_leaves_no_double() {
    let harm = |cluster: &Cluster| {
        let (task, daemon) = started(cluster);
        cluster.agents[0].kill();
        task.supervisor().signal(Signal::KILL);
        cluster.agents[0].start();
        settles(|| cluster.starts().len(), 2);
        assert!(!task.is_alive() && !daemon.is_alive());
    };
    with_daemons(1, |_| DAEMON.to_owned(), harm);
}

#[test]
fn an_agent_killed_as_it_launches_tasks_starts_each_just_once() {
    // The first task to start kills the agent, which has yet to record it, and is launching the others.
    let script = |cluster: &Cluster| {
        format!(r#"(set -C; : >"$SITE/once") && kill -9 {}; {DAEMON}"#, cluster.agents[0].pid())
    };
    with_daemons(8, script, |cluster| {
        let agent = &cluster.agents[0];
        eventually("the agent's death", || Process::of(agent.pid()).is_none());
        agent.restart();
        cluster.await_tasks(&["web:1"; 8]);
        assert_eq!(cluster.starts().len(), 8);
    });
}

#[test]
fn a_launch_that_fails_after_the_task_has_started_leaves_no_double() {
    // Its supervisor dies just as it should say that the task has started.
    let script = |_: &Cluster| format!(r#"(set -C; : >"$SITE/once") && kill -9 $PPID; {DAEMON}"#);
    with_daemons(1, script, |cluster| settles(|| cluster.starts().len(), 2));
}

#[test]
fn strangers_that_have_the_pids_of_an_old_task_and_supervisor_are_left_alone() {
    if lacks_root() || lacks_program("unshare") {
        return;
    }
    let cluster = Cluster::start(Setup::SMALL);
    let agent = &cluster.agents[0];
    agent.kill();
    // Each PID namespace counts from 1, so whatever starts first in the second has the first one's pids.
    let boot = |strangers: usize| {
        let script = format!(r#"{}"$@" & wait"#, "sleep 600 & ".repeat(strangers));
        let mut command = cluster.site.command("unshare");
        command.args(["--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", &script, "sh"]);
        cluster.site.spawn(command.args(&agent.words))
    };
    let first = boot(0);
    let web = Group::new("web", 1).script(&format!(r#"echo $$ >"$SITE/pid"; {IDLE}"#));
    cluster.run(&job("shop", &[&web]));
    cluster.await_tasks(&["web:1"]);
    let highest: usize = cluster.site.read("pid").trim().parse().unwrap();
    drop(first);
    cluster.await_tasks(&[]);

    let second = boot(highest);
    settles(|| cluster.starts().len(), 2);
    cluster.drover("stop shop");
    let init = Process::of(second.pid()).unwrap().children().remove(0);
    assert_eq!(init.children().iter().filter(|it| it.arguments == ["sleep", "600"]).count(), highest);
    drop(second);
    eventually("the namespace to end", || !init.is_alive());
    agent.start();
    cluster.finish();
}
