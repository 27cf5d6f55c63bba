//! A service never outlives its allocation, whatever becomes of the link to its node.

use drover_proto::api::{NodeStatus, TaskPhase};
use rustix::process::Signal;

use super::harness::{Cluster, Group, Setup, always, eventually, job, settles, stays};

#[test]
fn a_job_stopped_behind_a_cut_link_is_unlisted_at_once_and_ends_when_the_link_heals() {
    let cluster = Cluster::start(Setup { links: true, ..Setup::SMALL });
    cluster.run(&job("shop", &[&Group::new("web", 2)]));
    let tasks = cluster.await_tasks(&["web:1"; 2]);
    cluster.links[0].cut();
    cluster.drover("stop --detach shop");
    assert_eq!((cluster.catalogue(), cluster.tasks()), (vec![], tasks));

    always(
        || assert_eq!(cluster.catalogue(), []),
        || {
            cluster.drover("gc");
            cluster.links[0].heal();
            cluster.await_agreement();
            cluster.drover("gc");
        },
    );
    cluster.finish();
}

#[test]
fn a_job_replaced_while_its_node_dies_for_good_lists_only_the_replacements() {
    let cluster = Cluster::start(Setup { links: true, ..Setup::IMPATIENT });
    let web = Group::new("web", 2);
    cluster.run(&job("shop", &[&web]));
    let old = cluster.await_tasks(&["web:1"; 2]);
    always(
        || cluster.check_that_only_live_allocations_are_listed(),
        || {
            cluster.links[0].cut();
            cluster.submit(&job("shop", &[&web.release(2)]));
            cluster.power_off(&cluster.agents[0]);
            cluster.await_agreement();
            cluster.drover("gc");
        },
    );
    assert_eq!(cluster.nodes(NodeStatus::Down), []);
    assert!(cluster.catalogue().iter().all(|it| old.iter().all(|task| task.allocation() != it.alloc_id)));
    cluster.await_tasks(&["web:2"; 2]);
    cluster.finish();
}

#[test]
fn a_late_report_that_a_stopped_task_is_running_does_not_list_it_again() {
    let cluster = Cluster::start(Setup { links: true, ..Setup::SMALL });
    let web = Group::new("web", 1).lingering().with("group", "restart {\ndelay = \"0s\"\n}");
    cluster.run(&job("shop", &[&web]));
    let first = cluster.await_tasks(&["web:1"]).remove(0);

    // The restart makes the agent report "running", and the link holds that back.
    cluster.links[0].stall();
    first.signal(Signal::KILL);
    settles(|| cluster.starts().len(), 2);
    cluster.await_tasks(&["web:1"]);
    cluster.drover("stop --detach shop");
    always(
        || assert_eq!(cluster.catalogue(), []),
        || {
            cluster.links[0].heal();
            eventually("the report", || {
                let state = cluster.allocation(first.allocation()).task_states.remove("main");
                state.is_some_and(|it| it.restarts == 1 && it.state == TaskPhase::Running)
            });
            stays(1, || cluster.tasks().len(), 1);
            cluster.site.write("go", "");
            cluster.await_agreement();
        },
    );
    cluster.finish();
}
