//! The five reports from Nomad's operators that the project began with.

use std::{fs, path::Path};

use drover_proto::api::{ClientStatus, DeploymentStatus, NodeStatus};
use rustix::process::Signal;
use serde_json::Value;

use super::harness::{
    Cluster, Group, IDLE, Mount, Setup, always, api::is_running, eventually, job, lacks_program, lacks_root,
    settles,
};

#[test]
fn a_service_lookup_never_returns_an_allocation_that_was_collected() {
    let cluster = Cluster::start(Setup::IMPATIENT);
    cluster.run(&job("shop", &[&Group::new("web", 2)]));
    let task = cluster.await_tasks(&["web:1"; 2]).remove(0);
    always(
        || cluster.check_that_only_live_allocations_are_listed(),
        || {
            // Its agent never gets to say that the allocation has gone.
            cluster.power_off(cluster.agent_of(&task));
            eventually("the allocation to be collected", || {
                cluster.drover("gc");
                cluster.allocations().iter().all(|it| it.id != task.allocation())
            });
            assert!(cluster.catalogue().iter().all(|it| it.alloc_id != task.allocation()));
        },
    );
    cluster.finish();
}

#[test]
fn the_unedited_group_stops_after_the_other_was_edited() {
    let cluster = Cluster::start(Setup::FULL);
    let (api, web) = (Group::new("api", 2), Group::new("web", 2).with("env", r#"UPSTREAM = "api""#));
    cluster.run(&job("shop", &[&api, &web]));
    let before = cluster.await_tasks(&["api:1", "api:1", "web:1", "web:1"]);
    cluster.run(&job("shop", &[&api.release(2), &web]));
    let after = cluster.await_tasks(&["api:2", "api:2", "web:1", "web:1"]);
    assert_eq!(after[2..], before[2..], "the unedited group was not updated in place");

    cluster.drover("stop shop");
    assert_eq!(cluster.site.processes(), []);
    cluster.finish();
}

#[test]
fn the_unedited_group_stops_after_a_canary_was_promoted() {
    let cluster = Cluster::start(Setup::FULL);
    let [api, web] = ["api", "web"].map(|name| Group::new(name, 1).with("update", "canary = 1"));
    cluster.run(&job("shop", &[&api, &web]));
    let before = cluster.await_tasks(&["api:1", "web:1"]);
    cluster.run(&job("shop", &[&api.release(2), &web]));
    cluster.drover("promote shop");
    assert_eq!(cluster.await_tasks(&["api:2", "web:1"])[1], before[1]);

    cluster.drover("stop shop");
    assert_eq!(cluster.site.processes(), []);
    cluster.finish();
}

#[test]
fn a_task_unknown_to_the_servers_does_not_survive_an_agent_restart() {
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 2)]));
    cluster.await_tasks(&["web:1"; 2]);
    cluster.agents[0].kill();
    cluster.drover("stop --purge --detach shop");
    cluster.call::<Value>("PUT", &format!("/v1/node/{}/purge", cluster.nodes(NodeStatus::Ready)[0].id));
    assert_eq!((cluster.allocations().len(), cluster.tasks().len()), (0, 2));

    cluster.agents[0].start();
    cluster.await_tasks(&[]);
    cluster.finish();
}

#[test]
fn a_folder_is_removed_though_a_stranger_holds_its_secrets_open() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 1).script(&format!("echo hush >secrets/token; {IDLE}"));
    cluster.run(&job("shop", &[&web]));
    let secrets = cluster.await_tasks(&["web:1"])[0].variable("NOMAD_SECRETS_DIR").to_owned();
    let _held = fs::File::open(Path::new(&secrets).join("token")).unwrap();
    let mut stranger = cluster.site.spawn(cluster.site.command("sleep").arg("600").current_dir(&secrets));

    cluster.drover("stop --purge shop");
    settles(|| cluster.agents[0].folders().len(), 0);
    assert!(!stranger.has_ended());
    cluster.finish();
}

#[test]
fn a_folder_is_removed_though_its_secrets_mount_is_busy() {
    if lacks_root() || lacks_program("mount") {
        return;
    }
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 1)]));
    let secrets = cluster.await_tasks(&["web:1"])[0].variable("NOMAD_SECRETS_DIR").to_owned();
    let mount = Mount::new(&["-t", "tmpfs", "secrets"], Path::new(&secrets));
    let mut stranger = cluster.site.spawn(cluster.site.command("sleep").arg("600").current_dir(&secrets));

    cluster.drover("stop --purge shop");
    settles(|| cluster.agents[0].folders().len(), 0);
    assert!(!mount.exists() && !stranger.has_ended());
    cluster.finish();
}

#[test]
fn no_deployment_is_left_running_for_a_job_that_was_collected() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 1).with("update", r#"health_check = "manual""#);
    (1..=12).for_each(|release| cluster.submit(&job("shop", &[&web.release(release)])));
    let count = |status| cluster.deployments().iter().filter(|it| it.status == status).count();
    assert_eq!((count(DeploymentStatus::Running), count(DeploymentStatus::Cancelled)), (1, 11));

    cluster.drover("stop --detach shop");
    assert_eq!(count(DeploymentStatus::Cancelled), 12);
    cluster.await_agreement();
    cluster.drover("gc");
    assert_eq!((cluster.get::<Vec<Value>>("/v1/jobs"), cluster.deployments()), (vec![], vec![]));
    cluster.finish();
}

#[test]
fn failures_on_a_vanished_node_are_collected_and_never_come_back_as_demand() {
    let cluster = Cluster::start(Setup { agents: 2, ..Setup::SMALL });
    let (vanishing, staying) = (&cluster.agents[0], &cluster.agents[1]);
    let purge = |name: &str| {
        let node = cluster.nodes(NodeStatus::Ready).into_iter().find(|node| node.name == name).unwrap();
        cluster.call::<Value>("PUT", &format!("/v1/node/{}/purge", node.id));
    };
    staying.kill();
    purge(&staying.name);
    let web = Group::new("web", 2).fragile("5s").with("update", "canary = 2");
    cluster.run(&job("shop", &[&web]));
    let failed =
        || cluster.allocations().iter().filter(|it| it.client_status == ClientStatus::Failed).count();
    for failures in [2, 4] {
        cluster.await_tasks(&["web:1"; 2]).iter().for_each(|task| task.signal(Signal::KILL));
        settles(failed, failures);
    }
    cluster.power_off(vanishing);
    purge(&vanishing.name);
    staying.start();
    cluster.await_agreement();

    let before = cluster.allocations().len();
    cluster.run(&job("shop", &[&web.release(2)]));
    assert_eq!(cluster.allocations().len(), before + 2, "more was placed than the two canaries");
    cluster.await_tasks(&["web:1", "web:1", "web:2", "web:2"]);
    cluster.drover("gc");
    assert_eq!(cluster.allocations().iter().map(is_running).collect::<Vec<_>>(), [true; 4]);
    cluster.drover("promote shop");
    cluster.await_tasks(&["web:2"; 2]);
    assert_eq!(cluster.allocations().len(), 4);
    cluster.finish();
}
