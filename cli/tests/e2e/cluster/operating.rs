//! What an operator does to a job that is already there.

use std::collections::BTreeSet;

use super::harness::{Cluster, Group, IDLE, Process, Setup, always, api::is_running, eventually, job};

fn ids(tasks: &[Process]) -> BTreeSet<String> {
    tasks.iter().map(|task| task.allocation().to_owned()).collect()
}

#[test]
fn a_restart_replaces_one_at_a_time_and_only_in_the_named_group() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 3).with("update", "max_parallel = 1");
    cluster.run(&job("shop", &[&Group::new("db", 1), &web]));
    let all = ["db:1", "web:1", "web:1", "web:1"];
    let before = cluster.await_tasks(&all);
    always(
        || assert!(cluster.allocations().iter().filter(|it| is_running(it)).count() >= 3),
        || drop(cluster.drover("restart --group web shop")),
    );
    let after = cluster.await_tasks(&all);
    assert_eq!(&ids(&before) & &ids(&after), ids(&before[..1]));
    assert!(cluster.drover("history --diff shop").contains("the same job, restarted"));
    assert!(cluster.spawn("restart --group wbe shop").wait().stderr.contains("no group \"wbe\""));
    cluster.finish();
}

#[test]
fn scaling_leaves_the_lowest_slots_alone() {
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 1)]));
    let first = cluster.await_tasks(&["web:1"]);
    assert!(cluster.drover("scale shop 3").contains("3 allocations"));
    cluster.await_tasks(&["web:1"; 3]);
    cluster.drover("scale shop web 1");
    assert_eq!(cluster.tasks(), first);
    for (words, complaint) in
        [("shop web", "not a count"), ("shop db 1", "only: web"), ("shpo 1", "Did you mean")]
    {
        let refused = cluster.spawn(&format!("scale {words}")).wait();
        assert!(refused.code == Some(1) && refused.stderr.contains(complaint), "{}", refused.stderr);
    }
    cluster.finish();
}

#[test]
fn an_earlier_version_runs_again_after_a_revert_and_after_a_stop() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 1);
    cluster.run(&job("shop", &[&web]));
    cluster.run(&job("shop", &[&web.release(2)]));
    assert!(cluster.drover("history --diff shop").contains(r#"Env[RELEASE]: "1" => "2""#));
    cluster.drover("revert shop 0");
    cluster.await_tasks(&["web:1"]);
    cluster.drover("stop shop");
    cluster.drover("start shop");
    cluster.await_tasks(&["web:1"]);
    cluster.finish();
}

#[test]
fn plan_run_status_and_why_give_one_reason_for_what_does_not_fit() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 1);
    let file = cluster.file(&job("shop", &[&web.with("task", "resources { memory = 10024 }")]));
    let planned = cluster.spawn(&format!("plan {file}")).wait().stdout;
    let reason = planned.lines().find(|line| line.contains("can't be placed")).expect(&planned);
    assert!(reason.contains("memory") && reason.contains("agent0, lacks 24 M"), "{reason}");
    for (words, code) in [(&format!("run {file}")[..], 2), ("status shop", 0), ("why shop", 0)] {
        let ended = cluster.spawn(words).wait();
        assert!(ended.code == Some(code) && ended.stdout.contains(reason), "{words}: {}", ended.stdout);
    }
    cluster.run(&job("shop", &[&web]));
    assert!(cluster.drover("why shop").contains("Nothing is amiss"));
    cluster.finish();
}

#[test]
fn a_retry_forgives_attempts_that_were_used_up() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 1)
        .script(&format!(r#"[ -e "$SITE/mended" ] || exit 3; {IDLE}"#))
        .fragile("5s")
        .with("group", "reschedule {\nattempts = 0\nunlimited = false\n}")
        .with("update", "max_parallel = 0");
    cluster.submit(&job("shop", &[&web]));
    eventually("the attempts to be used up", || cluster.drover("why shop").contains("no more tries"));
    assert!(cluster.drover("why shop").contains("exited with code 3"));
    cluster.site.write("mended", "");
    cluster.drover("retry shop");
    cluster.await_tasks(&["web:1"]);
    cluster.finish();
}

#[test]
fn a_batch_job_that_cannot_start_fails_the_run() {
    let cluster = Cluster::start(Setup::SMALL);
    let file = cluster.file(
        r#"job "chore" {
          type = "batch"
          group "work" {
            restart { attempts = 0 }
            reschedule { attempts = 0 }
            task "main" {
              driver = "raw_exec"
              config { command = "/no/such/program" }
            }
          }
        }"#,
    );
    let ran = cluster.spawn(&format!("run {file}")).wait();
    assert!(ran.code == Some(1) && ran.stdout.contains("could not start"), "{}", ran.stdout);
    cluster.drover("stop chore");
    cluster.finish();
}

#[test]
fn a_sticky_disk_carries_its_data_to_the_next_version() {
    let cluster = Cluster::start(Setup { agents: 2, ..Setup::SMALL });
    let script =
        format!(r#"cd "$NOMAD_ALLOC_DIR/data"; echo "$RELEASE" >>seen; cp seen "$SITE/seen"; {IDLE}"#);
    let db = Group::new("db", 1).script(&script).with("group", "ephemeral_disk { sticky = true }");
    for release in 1..=3 {
        cluster.run(&job("shop", &[&db.release(release)]));
        cluster.await_tasks(&[&format!("db:{release}")]);
    }
    assert_eq!(cluster.site.read("seen"), "1\n2\n3\n");
    cluster.finish();
}
