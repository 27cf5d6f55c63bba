//! An old view neither kills a task nor revives one.

use drover_proto::api::{Allocation, NodeStatus};
use serde_json::Value;

use super::harness::{Cluster, Group, Setup, api, found, job, settles, stays};

#[test]
fn a_server_that_is_far_behind_neither_kills_a_live_task_nor_revives_a_finished_one() {
    let cluster = Cluster::start(Setup { agents: 1, ..Setup::FULL });
    let (agent, behind) = (&cluster.agents[0], cluster.followers()[0]);
    let its_view = || -> Vec<Allocation> {
        found("its own view", || api::ask(cluster.http(behind), "GET", "/v1/allocations?stale"))
    };
    cluster.run(&job("finished", &[&Group::new("finished", 1)]));
    settles(|| its_view().iter().filter(|it| api::is_running(it)).count(), 1);
    behind.terminate();
    cluster.drover("stop finished");
    cluster.run(&job("live", &[&Group::new("live", 1)]));
    let tasks = cluster.await_tasks(&["live:1"]);
    let others: Vec<_> = cluster.servers.iter().filter(|server| server.name != behind.name).collect();

    let meet_the_old_view = |restarts_agent: bool| {
        others.iter().for_each(|server| server.kill());
        behind.start();
        assert_eq!(its_view().iter().map(|it| it.job_id.as_str()).collect::<Vec<_>>(), ["finished"]);
        if restarts_agent {
            agent.restart();
        }
        // Longer than a restarted agent waits for the servers before it acts alone.
        stays(3, || (cluster.tasks(), cluster.starts().len()), (tasks.clone(), 2));
        behind.kill();
        others.iter().for_each(|server| server.start());
    };
    meet_the_old_view(false);
    meet_the_old_view(true);
    cluster.leader();
    cluster.drover("gc");
    settles(|| agent.folders(), [tasks[0].allocation()]);
    meet_the_old_view(true);

    behind.start();
    cluster.await_agreement();
    assert_eq!((cluster.tasks(), cluster.starts().len()), (tasks, 2));
    cluster.finish();
}

#[test]
fn a_job_that_was_forgotten_between_two_connections_is_stopped_on_first_contact() {
    let cluster = Cluster::start(Setup { agents: 1, links: true, ..Setup::IMPATIENT });
    cluster.run(&job("shop", &[&Group::new("web", 2)]));
    let tasks = cluster.await_tasks(&["web:1"; 2]);
    cluster.links[0].cut();
    cluster.drover("stop --purge shop");
    cluster.drover("gc");
    assert_eq!(cluster.get::<Vec<Value>>("/v1/nodes").len() + cluster.allocations().len(), 0);
    assert_eq!(cluster.tasks(), tasks);

    cluster.links[0].heal();
    cluster.await_tasks(&[]);
    assert_eq!(cluster.nodes(NodeStatus::Ready).len(), 1);
    cluster.finish();
}

#[test]
fn an_agent_facing_another_cluster_keeps_its_tasks_and_names_the_way_out() {
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 1)]));
    let (tasks, server, agent) = (cluster.await_tasks(&["web:1"]), &cluster.servers[0], &cluster.agents[0]);
    server.kill();
    std::fs::remove_dir_all(&server.data_dir).unwrap();
    server.start();
    found("the agent's advice", || agent.log().find("drover agent reset"));
    assert_eq!((cluster.tasks(), cluster.nodes(NodeStatus::Ready)), (tasks, vec![]));

    agent.terminate();
    cluster.drover(&format!("agent reset --data-dir {}", agent.name));
    assert_eq!(cluster.site.processes(), []);
    agent.start();
    cluster.finish();
}
