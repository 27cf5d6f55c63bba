//! Servers die, and nothing that they acknowledged does.

use std::{
    collections::BTreeSet,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use drover_proto::api::{DeploymentStatus, JobStub};

use super::harness::{Cluster, Group, Member, Setup, always, api, eventually, found, job};

fn names(jobs: Vec<JobStub>) -> BTreeSet<String> {
    jobs.into_iter().map(|job| job.id).collect()
}

#[test]
fn a_rollout_finishes_though_the_leader_is_killed_in_the_middle() {
    let cluster = Cluster::start(Setup::FULL);
    let web = Group::new("web", 4).with("update", "max_parallel = 1");
    cluster.run(&job("shop", &[&web]));
    // The second new allocation holds the rollout there, however slow this test is.
    let gate = r#"mkdir "$SITE/first" || until [ -e "$SITE/go" ]; do sleep 0.05; done"#;
    let file = cluster.file(&job("shop", &[&web.release(2).hook("prestart", gate)]));
    let run = cluster.spawn(&format!("run {file}"));
    eventually("the second step", || {
        cluster.allocations().iter().filter(|it| it.job_version == 1).count() == 2
    });

    let leader = cluster.leader();
    leader.kill();
    cluster.site.write("go", "");
    run.succeed();
    assert_eq!(cluster.deployment("shop").status, DeploymentStatus::Successful);
    cluster.await_tasks(&["web:2"; 4]);
    assert_eq!(cluster.starts().len(), 8);
    leader.start();
    cluster.finish();
}

#[test]
fn killing_every_server_loses_nothing_acknowledged_and_restarts_no_task() {
    let cluster = Cluster::start(Setup::FULL);
    cluster.run(&job("shop", &[&Group::new("web", 3)]));
    let (tasks, roll) = (cluster.await_tasks(&["web:1"; 3]), cluster.roll());

    let acknowledged = Mutex::new(BTreeSet::new());
    let count = || acknowledged.lock().unwrap().len();
    let write = || {
        let name = format!("empty-{}", count());
        let file = cluster.file(&job(&name, &[&Group::new("none", 0)]));
        if cluster.spawn(&format!("run --detach {file}")).wait().code == Some(0) {
            acknowledged.lock().unwrap().insert(name);
        }
    };
    let mut before_the_kill = BTreeSet::new();
    always(write, || {
        eventually("some writes", || count() >= 5);
        thread::scope(|scope| cluster.servers.iter().for_each(|server| drop(scope.spawn(|| server.kill()))));
        before_the_kill = acknowledged.lock().unwrap().clone();
        cluster.servers.iter().for_each(Member::start);
        eventually("more writes", || count() > before_the_kill.len() + 1);
    });

    for server in &cluster.servers {
        let listed = || api::ask(cluster.http(server), "GET", "/v1/jobs").map(names);
        let listed = found("the server to answer", listed);
        assert!(listed.is_superset(&acknowledged.lock().unwrap()), "{} has only {listed:?}", server.name);
    }
    cluster.await_agreement();
    assert_eq!((cluster.await_tasks(&["web:1"; 3]), cluster.roll()), (tasks, roll));
    cluster.finish();
}

#[test]
fn a_follower_that_missed_too_much_catches_up_by_snapshot() {
    let cluster = Cluster::start(Setup { server_flags: "--snapshot-entries 8", ..Setup::FULL });
    let web = Group::new("web", 2);
    let follower = cluster.followers()[0];
    follower.kill();
    (1..=8).for_each(|release| drop(cluster.run(&job("shop", &[&web.release(release)]))));
    let tasks = cluster.await_tasks(&["web:8"; 2]);

    follower.start();
    eventually("a snapshot", || follower.log().contains("installed the leader's snapshot"));
    let its_view = || api::ask(cluster.http(follower), "GET", "/v1/allocations?stale");
    eventually("the follower to catch up", || its_view() == Some(cluster.allocations()));

    // With another server gone, every write needs this one. It also has to load what it installed.
    cluster.servers.iter().find(|server| server.name != follower.name).unwrap().kill();
    follower.restart();
    cluster.leader();
    assert_eq!(cluster.await_tasks(&["web:8"; 2]), tasks);
    cluster.run(&job("shop", &[&web.release(9)]));
    cluster.finish();
}

#[test]
fn without_a_quorum_a_request_fails_within_seconds_and_says_so() {
    let cluster = Cluster::start(Setup::FULL);
    cluster.run(&job("shop", &[&Group::new("web", 1)]));
    let tasks = cluster.await_tasks(&["web:1"]);
    let (address, followers) = (cluster.http(cluster.leader()), cluster.followers());
    followers.iter().for_each(|server| server.kill());

    let (file, asked) = (cluster.file(&job("other", &[&Group::new("none", 0)])), Instant::now());
    let requests = [format!("run {file}"), "status shop".to_owned()];
    for request in requests.map(|words| cluster.spawn(&format!("{words} --address http://{address}"))) {
        let ended = request.wait();
        assert!(ended.code == Some(1) && ended.stderr.contains("quorum"), "{ended:#?}");
    }
    assert!(asked.elapsed() < Duration::from_secs(20), "it took {:?}", asked.elapsed());

    followers[0].start();
    cluster.await_agreement();
    assert_eq!(cluster.tasks(), tasks);
    cluster.finish();
}
