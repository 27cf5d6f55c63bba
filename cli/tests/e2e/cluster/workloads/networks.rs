//! Bridge networks and mapped ports.

use crate::cluster::harness::{Setup, api::request, settles};
use crate::cluster::yard::{DRIVERS, IDLE, Yard, job};

const SERVE: &str = "cd $NOMAD_TASK_DIR; printf $NOMAD_ALLOC_ID >index.html; trap exit INT TERM; busybox httpd -f -p 8080 & wait";

fn network(mode: &str) -> String {
    format!(
        "network {{\nmode = {mode:?}\nport \"http\" {{ to = 8080 }}\ndns {{ searches = [\"shop.test\"] }}\n}}\nservice {{\nname = \"web\"\nport = \"http\"\nprovider = \"nomad\"\n}}\n"
    )
}

#[track_caller]
fn answers_at_each_port(yard: &Yard, count: usize) {
    settles(|| yard.catalogue().len(), count);
    for instance in yard.catalogue() {
        settles(
            || request(yard.site.address(instance.port), "GET", "/").map(|(_, body)| body),
            Some(instance.alloc_id.clone()),
        );
    }
}

#[test]
fn tasks_of_every_driver_share_one_network() {
    let Some(yard) = Yard::open() else { return };
    let client = format!(
        "until busybox wget -qO /dev/null 127.0.0.1:8080; do sleep 0.1; done; grep search /etc/resolv.conf; {IDLE}"
    );
    let tasks = DRIVERS.map(|driver| yard.task(driver, if driver == "docker" { SERVE } else { &client }, ""));
    yard.run(&job("j", &(network("bridge") + &tasks.concat())));
    DRIVERS[..2].iter().for_each(|task| yard.await_log("j", task, "search shop.test\n"));
    answers_at_each_port(&yard, 1);
    yard.finish();
}

#[test]
fn allocations_of_two_agents_on_one_host_each_have_the_same_inner_port() {
    let Some(yard) = Yard::with(Setup { agents: 2, ..Setup::SMALL }) else { return };
    let apart = "count = 4\nspread { attribute = \"${node.unique.id}\" }\n";
    yard.run(&job("j", &(network("bridge") + apart + &yard.task("exec", SERVE, ""))));
    answers_at_each_port(&yard, 4);
    yard.finish();
}

#[test]
fn a_container_outside_a_bridge_has_its_ports_published() {
    let Some(yard) = Yard::open() else { return };
    yard.run(&job("j", &(network("host") + &yard.task("docker", SERVE, "ports = [\"http\"]<config>"))));
    answers_at_each_port(&yard, 1);
    yard.finish();
}
