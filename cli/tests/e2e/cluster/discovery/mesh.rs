//! Upstreams: what they reach, and that no edit is dropped and no stop waits.

use std::collections::BTreeSet;

use drover_proto::api::{PlanResponse, decode};
use rustix::process::Signal;

use super::{BRIDGE, SERVE, SIDECAR, calling, on_agent, service};
use crate::cluster::{
    harness::{Process, Setup, lacks_program, settles},
    yard::{IDLE, Yard, job},
};
use crate::support::command::example;

fn proxy_of(yard: &Yard, job: &str) -> Process {
    let id = yard.newest(job).id;
    let is_it = |it: &Process| it.allocation() == id && it.arguments.iter().any(|word| word == "run-proxy");
    yard.site.processes().into_iter().find(is_it).unwrap()
}

#[test]
fn an_upstream_balances_over_nodes_and_works_while_servers_and_agents_are_down() {
    let Some(yard) = Yard::with(Setup { agents: 2, ..Setup::SMALL }) else { return };
    let apart = "count = 2\nconstraint { distinct_hosts = true }\n";
    yard.run(&job("web", &(yard.web("", "") + apart)));
    let calls = "trap exit INT TERM; while :; do busybox wget -qO- $NOMAD_UPSTREAM_ADDR_web || echo failed; sleep 0.05; done";
    yard.run(&yard.client("", "").replace(IDLE, calls));
    let log =
        yard.agents.iter().map(|it| it.folder(&yard.newest("client").id)).find(|it| it.exists()).unwrap();
    let answers = || std::fs::read_to_string(log.join("alloc/logs/exec.stdout.0")).unwrap();
    let distinct_since = |bytes| answers()[bytes..].lines().map(str::to_owned).collect::<BTreeSet<_>>();
    let web: BTreeSet<_> =
        yard.allocations().into_iter().filter(|it| it.job_id == "web").map(|it| it.id).collect();
    settles(|| distinct_since(0), web.clone());

    yard.agents.iter().chain(&yard.servers).for_each(|member| member.kill());
    let before = answers().len();
    settles(|| distinct_since(before), web.clone());
    yard.servers.iter().chain(&yard.agents).for_each(|member| member.start());
    let survivor = proxy_of(&yard, "client");
    proxy_of(&yard, "web").signal(Signal::KILL);
    settles(|| yard.newest("web").task_states["connect-proxy"].restarts, 1);
    let before = answers().len();
    settles(|| distinct_since(before), web.clone());
    assert_eq!((distinct_since(0), proxy_of(&yard, "client")), (web, survivor));
    yard.finish();
}

#[test]
fn the_example_client_is_greeted_by_both_instances() {
    let Some(yard) = Yard::open().filter(|_| !lacks_program("curl")) else { return };
    yard.drover(&format!("run {}", example("mesh.nomad")));
    let greetings = || yard.drover("logs mesh client").lines().map(str::to_owned).collect::<BTreeSet<_>>();
    settles(greetings, BTreeSet::from([0, 1].map(|slot| format!("Hello from mesh.web[{slot}]"))));
    yard.finish();
}

#[test]
fn a_stop_does_not_wait_for_a_proxy_that_hangs() {
    let Some(yard) = Yard::open() else { return };
    yard.run(&job("web", &yard.web("", "")));
    yard.run(&yard.client("", ""));
    yard.run(&job("web", &yard.web("", "env { RELEASE = \"2\" }")));
    proxy_of(&yard, "client").signal(Signal::STOP);
    yard.drover("stop client");
    yard.drover("stop web");
    assert_eq!(yard.site.processes(), []);
    yard.finish();
}

#[test]
fn each_edit_of_an_upstream_is_applied_and_the_plan_says_whether_it_restarts() {
    let Some(yard) = Yard::open() else { return };
    let offer = |name, connect: &str, port| {
        let task = yard.task(
            "exec",
            &SERVE.replace("$NOMAD_ALLOC_ID", name),
            &format!("env {{ LISTEN = \"{port}\" }}"),
        );
        yard.run(&job(name, &[BRIDGE, &service(name, connect), &task, &on_agent(0)].concat()));
    };
    offer("a", SIDECAR, 8080);
    offer("b", &SIDECAR.replace("{}", "{\nproxy { local_service_port = 8081 }\n}"), 8081);
    let mut client = job(
        "client",
        &[
            BRIDGE,
            &service("client", &calling("destination_name = \"a\"\nlocal_bind_port = 9000")),
            &yard.task("exec", IDLE, ""),
        ]
        .concat(),
    );
    yard.run(&client);
    let look = "env | grep UPSTREAM_ADDR; for it in 127.0.0.1:9000 127.0.0.1:9001 127.0.0.2:9001; do timeout 3 busybox wget -qO- $it | sed s/^/$it=/; done";
    for (old, new, restarts, expected) in [
        (
            "name = \"client\"",
            "name = \"client\"\ntags = [\"new\"]",
            false,
            "a=127.0.0.1:9000\n127.0.0.1:9000=a\n",
        ),
        ("9000", "9001", true, "a=127.0.0.1:9001\n127.0.0.1:9001=a\n"),
        ("\"a\"", "\"b\"", true, "b=127.0.0.1:9001\n127.0.0.1:9001=b\n"),
        ("9001", "9001\nlocal_bind_address = \"127.0.0.2\"", true, "b=127.0.0.2:9001\n127.0.0.2:9001=b\n"),
        ("9001", "9001\ndatacenter = \"dc2\"", true, "b=127.0.0.2:9001\n"),
        ("dc2", "dc1", true, "b=127.0.0.2:9001\n127.0.0.2:9001=b\n"),
    ] {
        client = client.replace(old, new);
        let plan = yard.spawn(&format!("plan --json {}", yard.file(&client))).wait();
        let plan = decode::<PlanResponse>(plan.stdout.as_bytes()).unwrap().annotations.groups["g"].clone();
        let before = yard.newest("client").id;
        yard.run(&client);
        assert_eq!(
            (plan.destructive_update == 1, yard.newest("client").id != before),
            (restarts, restarts),
            "{new}"
        );
        settles(|| yard.inside("client", look), format!("NOMAD_UPSTREAM_ADDR_{expected}"));
    }
    assert!(yard.catalogue().iter().any(|it| it.tags == ["new"]));
    yard.finish();
}
