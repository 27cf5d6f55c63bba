//! Nodes are drained, closed to new work, purged and cut off.

use drover_proto::api::{ClientStatus, NodeStatus};

use super::harness::{Cluster, Group, Setup, always, api::is_running, eventually, job, settles};

const TWO: Setup = Setup { agents: 2, ..Setup::SMALL };

#[test]
fn a_drain_moves_one_at_a_time_and_returns_when_the_node_is_empty() {
    let cluster = Cluster::start(TWO);
    cluster.drover("node disable agent1");
    let web = Group::new("web", 3).with("group", "migrate {\nmax_parallel = 1\nmin_healthy_time = \"0s\"\n}");
    cluster.run(&job("shop", &[&web]));
    let before = cluster.await_tasks(&["web:1"; 3]);
    assert!(before.iter().all(|task| cluster.agent_of(task).name == "agent0"));
    cluster.drover("node enable agent1");
    always(
        || assert!(cluster.allocations().iter().filter(|it| is_running(it)).count() >= 2),
        || assert!(cluster.drover("node drain agent0").contains("agent0 is drained")),
    );
    assert!(before.iter().all(|task| !task.is_alive()));
    assert!(cluster.await_tasks(&["web:1"; 3]).iter().all(|task| cluster.agent_of(task).name == "agent1"));
    assert!(cluster.drover("node status").contains("ready,ineligible"));
    assert!(cluster.drover("node status agent1").contains("web[2]"));
    cluster.finish();
}

#[test]
fn a_drain_that_cannot_go_on_says_why_and_can_be_cancelled() {
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 2)]));
    let drain = cluster.spawn("node drain --no-deadline agent0");
    eventually("the reason", || drain.stdout().contains("1 node is draining"));
    cluster.drover(&format!("node undrain {}", &cluster.nodes(NodeStatus::Ready)[0].id[..4]));
    let ended = drain.wait();
    assert!(ended.code == Some(1) && ended.stdout.contains("was cancelled"), "{}", ended.stdout);
    cluster.finish();
}

#[test]
fn a_system_job_runs_everywhere_and_leaves_a_drained_node_only_if_asked() {
    let cluster = Cluster::start(TWO);
    let file = job("watch", &[&Group::new("watch", 1)]).replacen('{', "{\ntype = \"system\"", 1);
    assert!(cluster.run(&file).contains("2 allocations"));
    let tasks = cluster.await_tasks(&["watch:1"; 2]);
    cluster.drover("audit");
    cluster.drover("node drain --ignore-system agent0");
    assert!(tasks.iter().all(|task| task.is_alive()));
    cluster.drover("node drain --force agent0");
    assert_eq!(cluster.agent_of(&cluster.await_tasks(&["watch:1"])[0]).name, "agent1");
    cluster.finish();
}

#[test]
fn a_purged_node_whose_agent_lives_joins_again_and_keeps_no_stray() {
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 1)]));
    let task = cluster.await_tasks(&["web:1"]).remove(0);
    assert!(cluster.spawn("node purge agent9").wait().stderr.contains("no node is named"));
    cluster.drover("node purge agent0");
    eventually("the old task to end", || !task.is_alive());
    cluster.finish();
}

#[test]
fn a_disconnected_allocation_is_stood_in_for_and_kept_when_it_returns() {
    let cluster = Cluster::start(Setup { links: true, ..Setup::IMPATIENT });
    let disconnect = "disconnect {\nlost_after = \"1h\"\nreconcile = \"keep_original\"\n}";
    cluster.run(&job("shop", &[&Group::new("web", 1).with("group", disconnect)]));
    let original = cluster.await_tasks(&["web:1"]).remove(0);
    let link = &cluster.links[usize::from(cluster.agent_of(&original).name == "agent1")];
    link.cut();
    settles(|| cluster.allocation(original.allocation()).client_status, ClientStatus::Unknown);
    assert_eq!(cluster.nodes(NodeStatus::Disconnected).len(), 1);
    cluster.await_tasks(&["web:1"; 2]);
    assert!(cluster.drover("why shop").contains("has not been heard from"));
    cluster.drover("audit");

    link.heal();
    assert_eq!(cluster.await_tasks(&["web:1"]), [original]);
    cluster.finish();
}
