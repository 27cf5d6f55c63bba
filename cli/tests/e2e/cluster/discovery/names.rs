//! Tasks look up services, and other names, with no set-up.

use std::{net::UdpSocket, process::Command, thread};

use super::{BRIDGE, service};
use crate::cluster::{
    harness::{Setup, lacks_program, settles},
    yard::{IDLE, Yard, job},
};

const OUTSIDE: &str = "192.0.2.7";

/// Stands for the host's name server, and gives every name one address. An empty datagram ends it.
fn answer_everything(socket: &UdpSocket) {
    let mut buffer = [0; 512];
    while let Ok((length @ 1.., asker)) = socket.recv_from(&mut buffer) {
        let name_bytes = buffer[12..length].iter().position(|byte| *byte == 0).unwrap() + 1;
        let (header, question) = ([0x81, 0x80, 0, 1, 0, 1, 0, 0, 0, 0], &buffer[12..12 + name_bytes + 4]);
        let record = [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 192, 0, 2, 7];
        socket.send_to(&[&buffer[..2], &header, question, &record].concat(), asker).unwrap();
    }
}

struct Outside(UdpSocket);

impl Drop for Outside {
    fn drop(&mut self) {
        self.0.send_to(&[], self.0.local_addr().unwrap()).unwrap();
    }
}

struct Network(String);

impl Drop for Network {
    fn drop(&mut self) {
        let _ = Command::new("docker").args(["network", "rm", &self.0]).output();
    }
}

#[test]
fn every_kind_of_network_resolves_services_and_other_names_even_after_a_restart_or_a_flush() {
    let network = Network(format!("drover-test-{}", uuid::Uuid::new_v4()));
    let Some(yard) = Yard::with(Setup { agent_flags: "--docker --dns-forward <ip>:15353", ..Setup::SMALL })
    else {
        return;
    };
    let outside = Outside(UdpSocket::bind(yard.site.address(15353)).unwrap());
    let socket = outside.0.try_clone().unwrap();
    thread::spawn(move || answer_everything(&socket));
    yard.sh(&format!("docker network create {}", network.0));
    let ports = BRIDGE.replace("bridge", "host");
    yard.run(&job(
        "web",
        &[ports, service("web", "tags = [\"blue\"]"), yard.task("raw_exec", IDLE, "")].concat(),
    ));

    let ask = "for it in blue.web.service.consul example.test; do busybox nslookup -type=a $it | grep -A1 ^Name | grep -o [0-9.]*[0-9]$; done";
    let (script, expected) =
        (format!("{ask}; {IDLE}"), format!("{}\n{OUTSIDE}\n", yard.site.address(0).ip()));
    let on = |mode: &str| format!("network_mode = {mode:?}<config>");
    let kinds = [
        ("bridged", "exec", BRIDGE, String::new()),
        ("held", "docker", BRIDGE, String::new()),
        ("plain", "docker", "", String::new()),
        ("hosted", "docker", "", on("host")),
        ("named", "docker", "", on(&network.0)),
    ];
    for (name, driver, network, config) in &kinds {
        yard.submit(&job(name, &(yard.task(driver, &script, config) + network)));
    }
    kinds.iter().for_each(|(name, driver, ..)| yard.await_log(name, driver, &expected));
    yard.agents[0].restart();
    kinds.iter().for_each(|(name, ..)| settles(|| yard.inside(name, ask), &*expected));

    yard.sh(&format!(
        "nft delete table ip $(nft list tables | grep -o 'drover.*{}-dns')",
        yard.newest("plain").id
    ));
    settles(|| yard.inside("plain", ask), &*expected);
    yard.finish();
}

#[test]
fn neither_a_server_nor_an_agent_is_an_open_resolver() {
    let Some(yard) = Yard::open().filter(|_| !lacks_program("dig")) else { return };
    let dns = yard.dns();
    assert!(
        yard.sh(&format!("dig @{} -p {} example.test", dns.ip(), dns.port())).contains("status: REFUSED")
    );

    yard.run(&job("j", &(yard.task("exec", IDLE, "") + BRIDGE)));
    assert!(yard.inside("j", "dig +tcp none.service.consul").contains("status: NXDOMAIN"));
    let rules = format!("nft list ruleset | grep -A4 {}-dns | grep -om1 'dnat to .*'", yard.newest("j").id);
    let target = yard.sh(&rules).replace("dnat to ", "@").replace(':', " -p ");
    let from_host =
        yard.sh(&format!("dig +timeout=1 +tries=1 none.service.consul {} || echo unheard", target.trim()));
    assert!(from_host.ends_with("unheard\n"), "{from_host}");
    yard.finish();
}
