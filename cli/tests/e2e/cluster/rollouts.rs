//! From one version of a job to the next.

use std::net::SocketAddr;

use drover_proto::api::{DeploymentStatus, JobStanding};

use super::harness::{Cluster, Group, SERVE, Setup, api, eventually, job, settles, stays};

const HTTP_CHECK: &str = "check {\ntype = \"http\"\npath = \"/\"\ninterval = \"1s\"\ntimeout = \"1s\"\n}";

/// What each instance in the catalogue answers, after its tags.
fn answers(cluster: &Cluster) -> Vec<String> {
    let mut answers = Vec::new();
    for instance in cluster.catalogue() {
        let address = SocketAddr::new(instance.address.parse().unwrap(), instance.port);
        let (_, body) = api::request(address, "GET", "/").unwrap_or_default();
        answers.push(format!("{}: {}", instance.tags.join(","), body.trim()));
    }
    answers.sort();
    answers
}

#[test]
fn a_job_is_run_edited_promoted_and_stopped_and_no_process_is_left() {
    let cluster = Cluster::start(Setup::FULL);
    let web = (Group::new("web", 3).script(SERVE).with("update", "canary = 1"))
        .with("service", HTTP_CHECK)
        .with("service", r#"tags = ["live"]"#)
        .with("service", r#"canary_tags = ["canary"]"#);
    cluster.run(&job("shop", &[&web]));
    assert_eq!(answers(&cluster), ["live: release 1"; 3]);
    let old = cluster.await_tasks(&["web:1"; 3]);
    assert!(cluster.agents.iter().all(|agent| !agent.folders().is_empty()), "an agent was left idle");

    let said = cluster.run(&job("shop", &[&web.release(2)]));
    assert!(said.contains("drover promote shop"), "{said}");
    assert_eq!(
        answers(&cluster),
        ["canary: release 2", "live: release 1", "live: release 1", "live: release 1"]
    );
    assert!(old.iter().all(|task| task.is_alive()));

    cluster.drover("promote shop");
    assert_eq!(answers(&cluster), ["live: release 2"; 3]);
    assert_eq!(cluster.deployment("shop").status, DeploymentStatus::Successful);
    cluster.await_tasks(&["web:2"; 3]);

    cluster.drover("stop shop");
    assert_eq!((cluster.site.processes(), cluster.catalogue()), (vec![], vec![]));
    assert_eq!(cluster.starts().len(), 6);
    cluster.finish();
}

#[test]
fn a_rollout_waits_until_the_http_check_passes() {
    let cluster = Cluster::start(Setup::SMALL);
    let late = format!(r#"until [ -e "$SITE/serve" ]; do sleep 0.05; done; {SERVE}"#);
    let file = cluster.file(&job("shop", &[&Group::new("web", 1).script(&late).with("service", HTTP_CHECK)]));
    let mut run = cluster.spawn(&format!("run {file}"));
    settles(|| cluster.starts().len(), 1);
    stays(2, || (cluster.deployment("shop").status, run.has_ended()), (DeploymentStatus::Running, false));

    cluster.site.write("serve", "");
    run.succeed();
    assert_eq!(cluster.deployment("shop").status, DeploymentStatus::Successful);
    cluster.finish();
}

#[test]
fn a_version_whose_check_never_passes_is_reverted() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = (Group::new("web", 2).with("service", HTTP_CHECK))
        .with("update", "max_parallel = 1")
        .with("update", "auto_revert = true");
    cluster.run(&job("shop", &[&web.script(SERVE)]));
    let before = cluster.await_tasks(&["web:1"; 2]);

    let deaf = web.release(2).with("update", r#"healthy_deadline = "1s""#);
    let deaf = deaf.with("update", r#"progress_deadline = "2s""#).with("task", r#"kill_timeout = "1s""#);
    let ended = cluster.spawn(&format!("run {}", cluster.file(&job("shop", &[&deaf])))).wait();
    assert!(ended.code == Some(1) && ended.stdout.contains("was reverted"), "{ended:#?}");
    assert_eq!(cluster.get::<JobStanding>("/v1/job/shop").version, 2);
    assert_eq!(answers(&cluster), [": release 1"; 2]);
    assert!(before.iter().any(|task| task.is_alive()), "the bad version went beyond max_parallel");
    cluster.finish();
}

#[test]
fn a_paused_rollout_goes_no_further_until_it_is_resumed() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 3).with("service", HTTP_CHECK).with("update", "max_parallel = 1");
    cluster.run(&job("shop", &[&web.script(SERVE)]));
    let late = format!(r#"until [ -e "$SITE/serve" ]; do sleep 0.05; done; {SERVE}"#);
    cluster.submit(&job("shop", &[&web.release(2).script(&late)]));
    settles(|| cluster.starts().len(), 4);

    cluster.drover("deployment pause shop");
    cluster.site.write("serve", "");
    eventually("the first to be healthy", || {
        cluster.deployment("shop").task_groups["web"].healthy_allocs == 1
    });
    let paused = cluster.roll();
    stays(1, || cluster.roll(), paused);
    cluster.await_tasks(&["web:1", "web:1", "web:2"]);

    cluster.drover("deployment resume shop");
    assert_eq!(answers(&cluster), [": release 2"; 3]);
    cluster.finish();
}

#[test]
fn one_group_is_promoted_while_the_other_waits() {
    let cluster = Cluster::start(Setup::SMALL);
    let [api, web] = ["api", "web"].map(|name| Group::new(name, 2).with("update", "canary = 1"));
    cluster.run(&job("shop", &[&api, &web]));
    cluster.run(&job("shop", &[&api.release(2), &web.release(2)]));
    cluster.await_tasks(&["api:1", "api:1", "api:2", "web:1", "web:1", "web:2"]);

    cluster.drover("promote shop --group api");
    cluster.await_tasks(&["api:2", "api:2", "web:1", "web:1", "web:2"]);
    assert_eq!(cluster.deployment("shop").status, DeploymentStatus::Running);

    cluster.drover("promote shop --group web");
    cluster.await_tasks(&["api:2", "api:2", "web:2", "web:2"]);
    cluster.finish();
}
