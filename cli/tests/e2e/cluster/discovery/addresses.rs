//! Address modes, and checks that reach into a network or a container.

use std::net::SocketAddr;

use super::{BRIDGE, CHECK, SERVE, service};
use crate::cluster::{
    harness::{api::request, found, settles},
    yard::{Yard, job},
};

#[test]
fn an_instance_is_listed_and_checked_at_its_own_address_if_its_mode_says_so() {
    let Some(yard) = Yard::open() else { return };
    let own = |name, mode: &str| {
        let mode = format!("address_mode = {mode:?}\n");
        service(name, &(CHECK.replace("type", &format!("{mode}type")) + &mode))
    };
    yard.run(&job("a", &[BRIDGE, &own("a", "alloc"), &yard.task("exec", SERVE, "")].concat()));
    yard.run(&job(
        "b",
        &(BRIDGE.replace("bridge", "host") + &yard.task("docker", SERVE, &own("b", "driver"))),
    ));
    let listed = yard.catalogue();
    assert_eq!(listed.len(), 2);
    for instance in listed {
        let address = SocketAddr::new(instance.address.parse().unwrap(), instance.port);
        assert!(!address.ip().is_loopback() && address.port() == 8080, "{instance:?}");
        assert_eq!(request(address, "GET", "/"), Some((200, instance.alloc_id + "\n")));
    }
    yard.finish();
}

#[test]
fn an_exposed_check_reaches_a_service_that_listens_only_on_its_own_loopback() {
    let Some(yard) = Yard::open() else { return };
    let (check, task) = (
        CHECK.replace("type", "expose = true\ntype"),
        yard.task("exec", SERVE, "env { LISTEN = \"127.0.0.1:8080\" }"),
    );
    yard.run(&job("j", &[BRIDGE, &service("web", &check), &task].concat()));
    let instance = yard.catalogue().remove(0);
    assert_eq!((&*instance.health, request(yard.site.address(instance.port), "GET", "/")), ("passing", None));
    yard.finish();
}

#[test]
fn a_script_check_that_hangs_in_a_container_is_killed_at_its_timeout() {
    let Some(yard) = Yard::open() else { return };
    let check = "check {\ntype = \"script\"\ncommand = \"sh\"\nargs = [\"-c\", \"sleep 777 & echo $! >>/local/pids; wait\"]\ninterval = \"1s\"\ntimeout = \"1s\"\non_update = \"ignore\"\n}";
    yard.run(&job("j", &(BRIDGE.to_owned() + &yard.task("docker", SERVE, &service("web", check)))));
    let first = found("a second try", || {
        Some(yard.read("j", "docker/local/pids")).filter(|it| it.lines().count() > 1)
    });
    let look = format!("cat /proc/{}/cmdline 2>/dev/null", first.lines().next().unwrap());
    settles(|| yard.inside("j", &look), "");
    yard.finish();
}
