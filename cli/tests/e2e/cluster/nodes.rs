//! Agents restart, fall silent, lose their data and come back.

use drover_proto::api::{ClientStatus, NodeStatus};
use rustix::process::Signal;

use super::harness::{Cluster, Group, IDLE, Member, Setup, always, job, settles, wipe};

#[test]
fn tasks_outlive_their_agent_and_are_adopted_with_their_output_and_exit_status() {
    let cluster = Cluster::start(Setup::SMALL);
    let script = format!(
        r#"trap 'echo unheard' USR1; trap 'exit 7' USR2; (trap '' USR1; {IDLE}) & while :; do wait; done"#
    );
    let web = Group::new("web", 1).script(&script).with("group", "restart {\ndelay = \"0s\"\n}");
    cluster.run(&job("shop", &[&web]));
    let (tasks, agent) = (cluster.await_tasks(&["web:1"]), &cluster.agents[0]);
    for (rounds, end) in [(1, Member::terminate as fn(&Member)), (2, Member::kill)] {
        end(agent);
        tasks[0].signal(Signal::USR1);
        agent.start();
        settles(|| cluster.spawn("logs shop").wait().stdout, "unheard\n".repeat(rounds));
        cluster.await_agreement();
        assert_eq!((cluster.tasks(), cluster.starts().len()), (tasks.clone(), 1));
    }

    agent.kill();
    tasks[0].signal(Signal::USR2);
    cluster.await_tasks(&[]);
    agent.start();
    let state = || cluster.allocation(tasks[0].allocation()).task_states["main"].clone();
    settles(|| state().restarts, 1);
    assert!(state().events.iter().any(|event| event.exit_code == 7), "{:#?}", state());
    cluster.finish();
}

#[test]
fn a_silent_nodes_allocations_are_replaced_and_it_ends_them_when_it_wakes() {
    let cluster = Cluster::start(Setup::IMPATIENT);
    cluster.run(&job("shop", &[&Group::new("web", 2)]));
    let task = cluster.await_tasks(&["web:1"; 2]).remove(0);
    let agent = cluster.agent_of(&task);
    agent.signal(Signal::STOP);
    settles(|| cluster.allocation(task.allocation()).client_status, ClientStatus::Lost);
    assert_eq!(cluster.nodes(NodeStatus::Down)[0].name, agent.name);
    settles(|| cluster.catalogue().len(), 2);
    assert!(task.is_alive());

    agent.signal(Signal::CONT);
    cluster.await_agreement();
    assert!(!task.is_alive());
    assert_eq!(cluster.allocation(task.allocation()).client_status, ClientStatus::Lost);
    cluster.finish();
}

#[test]
fn a_stop_addressed_to_a_dead_node_ends_as_lost_and_the_returning_agent_carries_it_out() {
    let cluster = Cluster::start(Setup { agents: 1, ..Setup::IMPATIENT });
    let (stopped, replaced) = (Group::new("stopped", 1), Group::new("replaced", 1));
    cluster.run(&job("stopped", &[&stopped]));
    cluster.run(&job("replaced", &[&replaced]));
    let tasks = cluster.await_tasks(&["replaced:1", "stopped:1"]);
    cluster.agents[0].kill();
    cluster.submit(&job("replaced", &[&replaced.release(2)]));
    cluster.drover("stop stopped");
    assert!(cluster.allocations().iter().all(|it| it.client_status == ClientStatus::Lost));
    assert!(tasks.iter().all(|task| task.is_alive()));

    cluster.agents[0].start();
    cluster.await_tasks(&["replaced:2"]);
    cluster.finish();
}

#[test]
fn an_agent_that_lost_its_data_removes_its_own_leftovers_and_not_its_neighbours() {
    let cluster = Cluster::start(Setup::IMPATIENT);
    cluster.run(&job("shop", &[&Group::new("web", 2)]));
    let tasks = cluster.await_tasks(&["web:1"; 2]);
    let agent = cluster.agent_of(&tasks[0]);
    assert_ne!(agent.name, cluster.agent_of(&tasks[1]).name);
    agent.kill();
    wipe(&agent.data_dir);
    agent.start();
    settles(|| cluster.allocation(tasks[0].allocation()).client_status, ClientStatus::Lost);
    cluster.await_agreement();
    assert!(!tasks[0].is_alive() && tasks[1].is_alive());
    cluster.finish();
}

#[test]
fn after_a_power_cut_wanted_tasks_start_again_and_stopped_ones_do_not() {
    let cluster = Cluster::start(Setup::SMALL);
    ["kept", "stopped"].iter().for_each(|name| drop(cluster.run(&job(name, &[&Group::new(name, 1)]))));
    let before = cluster.await_tasks(&["kept:1", "stopped:1"]);
    cluster.power_off(&cluster.agents[0]);
    cluster.drover("stop --detach stopped");
    always(
        || cluster.check_that_no_task_runs_twice(),
        || {
            cluster.agents[0].start();
            cluster.await_agreement();
        },
    );
    assert_eq!(cluster.await_tasks(&["kept:1"])[0].allocation(), before[0].allocation());
    cluster.finish();
}
