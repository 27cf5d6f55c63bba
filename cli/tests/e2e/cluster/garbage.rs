//! What has ended is collected, on demand and by age, and nothing else is.

use drover_proto::api::{Collected, JobStub, NodeStatus, decode};

use super::harness::{Cluster, Group, Setup, job, settles};

fn jobs(cluster: &Cluster) -> Vec<String> {
    cluster.get::<Vec<JobStub>>("/v1/jobs").into_iter().map(|job| job.id).collect()
}

#[test]
fn a_dry_run_lists_what_gc_then_removes_and_removes_nothing() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 1);
    cluster.run(&job("kept", &[&web]));
    cluster.run(&job("kept", &[&web.release(2)]));
    cluster.run(&job("stopped", &[&web]));
    cluster.drover("stop stopped");
    cluster.await_agreement();
    let (tasks, roll) = (cluster.await_tasks(&["web:2"]), cluster.roll());
    let gc = |flags| decode::<Collected>(cluster.drover(&format!("gc --json {flags}")).as_bytes()).unwrap();

    let foreseen = gc("--dry-run");
    assert_eq!(foreseen.jobs.iter().map(|job| job.id.as_str()).collect::<Vec<_>>(), ["stopped"]);
    assert!(foreseen.allocations.contains(&cluster.starts()[0]), "{foreseen:#?}");
    assert_eq!((cluster.roll(), cluster.agents[0].folders().len()), (roll, 3));

    assert_eq!(gc(""), Collected { dry_run: false, ..foreseen });
    assert_eq!((jobs(&cluster), cluster.allocations().len()), (vec!["kept".to_owned()], 1));
    settles(|| cluster.agents[0].folders(), [tasks[0].allocation()]);
    assert_eq!((gc(""), cluster.tasks()), (Collected::default(), tasks));
    cluster.finish();
}

#[test]
fn each_kind_is_collected_by_its_own_age_with_nobody_asking() {
    let server_flags = "--gc-interval 200ms --eval-gc-threshold 1s --deployment-gc-threshold 1s \
                        --job-gc-threshold 1h --node-gc-threshold 1s --heartbeat-grace 4s";
    let cluster = Cluster::start(Setup { server_flags, ..Setup::IMPATIENT });
    cluster.agents[1].kill();
    let web = Group::new("web", 1);
    settles(|| cluster.nodes(NodeStatus::Ready).len() + cluster.nodes(NodeStatus::Down).len(), 1);
    cluster.run(&job("kept", &[&web]));
    cluster.run(&job("kept", &[&web.release(2)]));
    cluster.run(&job("stopped", &[&web]));
    cluster.drover("stop stopped");

    let task = cluster.await_tasks(&["web:2"]).remove(0);
    settles(|| (cluster.allocations().len(), cluster.deployments().len()), (1, 1));
    settles(|| cluster.agents[0].folders(), [task.allocation()]);
    assert_eq!(jobs(&cluster), ["kept", "stopped"]);
    cluster.finish();
}

#[test]
fn a_stopped_job_is_collected_by_age_with_all_that_it_owns() {
    let cluster =
        Cluster::start(Setup { server_flags: "--gc-interval 200ms --job-gc-threshold 1s", ..Setup::SMALL });
    cluster.run(&job("shop", &[&Group::new("web", 2)]));
    cluster.drover("stop shop");
    settles(|| jobs(&cluster).len(), 0);
    assert_eq!((cluster.allocations(), cluster.deployments()), (vec![], vec![]));
    cluster.finish();
}
