//! A deployment never outlives its job.

use drover_proto::api::{DeploymentStatus, JobStub};

use super::harness::{Cluster, Group, Setup, always, eventually, job};

/// Leaves a rollout stuck halfway, after several versions and a change of leader, and runs `ending`.
fn in_the_middle_of_a_rollout(ending: impl FnOnce(&Cluster)) {
    let cluster = Cluster::start(Setup::FULL);
    let active = || cluster.deployments().into_iter().filter(|it| !it.status.has_ended()).count();
    let story = || {
        let web = Group::new("web", 3).with("update", "max_parallel = 1");
        cluster.run(&job("shop", &[&web]));
        let stuck =
            |release| job("shop", &[&web.release(release).with("update", r#"health_check = "manual""#)]);
        (2..=4).for_each(|release| cluster.submit(&stuck(release)));
        cluster.leader().restart();
        cluster.leader();
        (5..=7).for_each(|release| cluster.submit(&stuck(release)));
        eventually("the last version to start", || {
            cluster.tasks().iter().any(|it| it.variable("RELEASE") == "7")
        });
        assert_eq!(active(), 1);
        ending(&cluster);
    };
    always(|| assert!(active() <= 1, "{:#?}", cluster.deployments()), story);
    cluster.finish();
}

#[test]
fn stopping_a_job_ends_its_rollout_and_collecting_it_takes_every_deployment() {
    in_the_middle_of_a_rollout(|cluster| {
        cluster.drover("stop --detach shop");
        assert!(cluster.deployments().iter().all(|it| it.status.has_ended()));
        cluster.await_agreement();
        cluster.drover("gc");
        assert_eq!((cluster.get::<Vec<JobStub>>("/v1/jobs"), cluster.deployments()), (vec![], vec![]));
    });
}

#[test]
fn purging_a_job_takes_its_deployments_at_once() {
    in_the_middle_of_a_rollout(|cluster| {
        cluster.drover("stop --purge --detach shop");
        assert_eq!(cluster.deployments(), []);
    });
}

#[test]
fn a_new_job_inherits_nothing_from_a_purged_namesake() {
    in_the_middle_of_a_rollout(|cluster| {
        cluster.drover("stop --purge --detach shop");
        cluster.run(&job("shop", &[&Group::new("web", 2).release(8)]));
        let deployments = cluster.deployments().into_iter().map(|it| (it.job_version, it.status));
        assert_eq!(deployments.collect::<Vec<_>>(), [(0, DeploymentStatus::Successful)]);
        cluster.await_tasks(&["web:8"; 2]);
    });
}
