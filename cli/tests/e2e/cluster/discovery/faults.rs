//! In no view does a service outlive its allocation, or a live allocation drop out.

use drover_proto::api::{ClientStatus, NodeStatus};
use rustix::process::Signal;

use super::{
    on_agent,
    views::{self, Views, dissent},
};
use crate::cluster::{
    harness::{Process, Setup, always, api::is_running, eventually, lacks_program, settles},
    yard::{Yard, job},
};

/// The service is to run on the first agent, and is watched from the second.
fn open(server_flags: &'static str) -> Option<Yard> {
    let yard = Yard::with(Setup { agents: 2, links: true, server_flags, ..Setup::SMALL })
        .filter(|_| !lacks_program("dig"))?;
    yard.run(&yard.client(&on_agent(1), &views::templates()));
    Some(yard)
}

/// Not isolated, so that the test can find its process.
fn web(yard: &Yard, agent: usize, in_task: &str) -> String {
    yard.web("", in_task).replace(r#""exec""#, r#""raw_exec""#) + &on_agent(agent)
}

/// Waits until every view has the one allocation of `web` that runs, and returns its id.
#[track_caller]
fn await_one_everywhere(yard: &Yard) -> String {
    let mut id = String::new();
    let look = || {
        let running: Vec<_> =
            yard.allocations().into_iter().filter(|it| it.job_id == "web" && is_running(it)).collect();
        let [only] = &running[..] else { return None };
        let listed = yard.catalogue().into_iter().find(|it| it.alloc_id == only.id)?;
        id = listed.alloc_id;
        Some(dissent(views::all(yard), &[listed.port]))
    };
    settles(look, Some(Views::new()));
    id
}

fn check_that_the_servers_list_none(yard: &Yard) {
    assert_eq!(dissent(views::of_servers(yard), &[]), Views::new());
}

fn task_of(yard: &Yard, id: &str) -> Option<Process> {
    yard.site
        .processes()
        .into_iter()
        .find(|it| it.allocation() == id && it.arguments.iter().any(|word| word == "httpd"))
}

#[test]
fn a_service_stopped_behind_a_cut_link_leaves_every_view_and_a_late_report_brings_it_back_to_none() {
    let Some(yard) = open("") else { return };
    let restart = "restart {\nattempts = 1\ndelay = \"0s\"\n}";
    yard.run(&job("web", &web(&yard, 0, restart)));
    let id = await_one_everywhere(&yard);

    // The restart makes the agent report "running", and the link holds that back.
    yard.links[0].stall();
    let first = task_of(&yard, &id).unwrap();
    first.signal(Signal::KILL);
    eventually("a restart", || task_of(&yard, &id).is_some_and(|it| it.pid != first.pid));
    yard.drover("stop --detach web");
    always(
        || check_that_the_servers_list_none(&yard),
        || {
            settles(|| dissent(views::all(&yard), &[]), Views::new());
            assert!(task_of(&yard, &id).is_some());
            yard.drover("gc");
            yard.links[0].heal();
            eventually("the task to end", || task_of(&yard, &id).is_none());
            assert_eq!(dissent(views::all(&yard), &[]), Views::new());
        },
    );
    yard.finish();
}

#[test]
fn a_service_replaced_while_its_node_stays_away_has_only_its_replacement_in_every_view() {
    let Some(yard) = open("--heartbeat-grace 6s") else { return };
    yard.run(&job("web", &web(&yard, 0, "")));
    let old = await_one_everywhere(&yard);
    yard.links[0].cut();
    yard.agents[0].kill();
    yard.submit(&job("web", &web(&yard, 1, "")));
    assert_ne!(await_one_everywhere(&yard), old);
    yard.drover("gc");
    assert_ne!(await_one_everywhere(&yard), old);
    assert!(task_of(&yard, &old).is_some(), "the views were not put to the test");

    yard.links[0].heal();
    yard.agents[0].start();
    eventually("the old task to end", || task_of(&yard, &old).is_none());
    yard.finish();
}

#[test]
fn after_a_node_was_down_for_a_moment_what_runs_is_in_every_view() {
    let Some(yard) = open("--heartbeat-grace 6s") else { return };
    for (disconnect, lives) in
        [("", false), ("disconnect {\nlost_after = \"1h\"\nreplace = false\n}\n", true)]
    {
        yard.run(&job("web", &(web(&yard, 0, "") + disconnect)));
        let before = await_one_everywhere(&yard);
        yard.links[0].stall();
        eventually("the node to be down", || yard.nodes(NodeStatus::Ready).len() == 1);
        check_that_the_servers_list_none(&yard);
        yard.links[0].heal();
        assert_eq!(await_one_everywhere(&yard) == before, lives);
        assert_eq!(yard.allocation(&before).client_status == ClientStatus::Lost, !lives);
        settles(|| task_of(&yard, &before).is_some(), lives);
    }
    yard.finish();
}
