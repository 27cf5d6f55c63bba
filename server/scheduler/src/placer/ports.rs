//! Chooses an allocation's ports on one node.

use drover_jobspec::{
    PortRequest, TaskGroup,
    runtime::{BoundPort, Fingerprint, PortRange},
};
use drover_state::{Mint, Obstacle, Usage};

pub(super) fn bind(
    group: &TaskGroup,
    host: &Fingerprint,
    usage: &Usage,
    mint: &mut Mint,
) -> Result<Vec<BoundPort>, Obstacle> {
    let address = |port: &PortRequest| {
        port.host_network
            .and_then(|name| host.host_networks.get(name))
            .copied()
            .filter(|ip| *ip != host.address)
    };
    let is_free =
        |address, number| !usage.has_port((address, number)) && !host.reserved_ports.contains(&number);
    let is_static = |number: u16| group.ports().any(|port| port.value == Some(number));

    // Starting anywhere keeps the search short, and a port that was just freed from being reused at
    // once, while clients may still have it.
    let PortRange { first, last } = host.dynamic_ports;
    let start = first + (mint.number() % (u64::from(last.saturating_sub(first)) + 1)) as u16;
    let mut dynamic = (start..=last).chain(first..start);
    (group.ports())
        .map(|port| {
            let address = address(&port);
            let value = match port.value {
                Some(number) if is_free(address, number) => number,
                Some(number) => return Err(Obstacle::PortTaken(number)),
                None => dynamic
                    .find(|it| is_free(address, *it) && !is_static(*it))
                    .ok_or(Obstacle::NoDynamicPort)?,
            };
            Ok(BoundPort { label: port.label.to_owned(), value, to: port.to, address })
        })
        .collect()
}
