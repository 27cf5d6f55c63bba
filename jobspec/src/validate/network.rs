//! The rules for `network` blocks and their ports.

use std::collections::BTreeSet;

use super::{Checker, Place};
use crate::{Network, Port, TaskGroup, limits::MAX_NAME_BYTES};

/// What the ports of one allocation have claimed so far.
#[derive(Default)]
struct Claimed<'a> {
    labels_of_group: BTreeSet<&'a str>,
    labels_of_task: BTreeSet<&'a str>,
    is_in_task: bool,
    numbers: BTreeSet<(&'a str, i64)>,
}

impl Checker<'_> {
    pub(super) fn networks(&mut self, at: Place, group: &TaskGroup) {
        let mut claimed = Claimed::default();
        for (index, network) in group.networks.iter().enumerate() {
            self.network(at.item("Networks", index), network, &mut claimed);
        }
        claimed.is_in_task = true;
        for (index, task) in group.tasks.iter().enumerate() {
            let at = at.item("Tasks", index);
            let at = at.field("Resources");
            claimed.labels_of_task.clear();
            for (index, network) in task.resources.networks.iter().enumerate() {
                self.network(at.item("Networks", index), network, &mut claimed);
            }
        }
    }

    fn network<'a>(&mut self, at: Place, network: &'a Network, claimed: &mut Claimed<'a>) {
        for (index, port) in network.reserved_ports.iter().enumerate() {
            let at = at.item("ReservedPorts", index);
            self.port(at, port, claimed);
            self.within(at.field("Value"), port.value, 1, u16::MAX.into());
            let is_free = claimed.numbers.insert((&port.host_network, port.value)) || port.ignore_collision;
            self.require(
                is_free,
                at.field("Value"),
                "another port of this group has the same `static` number",
            );
        }
        for (index, port) in network.dynamic_ports.iter().enumerate() {
            let at = at.item("DynamicPorts", index);
            self.port(at, port, claimed);
            self.at_least(at.field("Value"), port.value, 0);
        }
    }

    fn port<'a>(&mut self, at: Place, port: &'a Port, claimed: &mut Claimed<'a>) {
        let is_plain =
            (1..=MAX_NAME_BYTES).contains(&port.label.len()) && !port.label.contains(char::is_control);
        self.needs(is_plain, at.field("Label"), "a port's label must be a short word");
        let message = "another port of this group has the same label";
        self.require(!claimed.labels_of_group.contains(port.label.as_str()), at, message);
        if claimed.is_in_task {
            self.needs(claimed.labels_of_task.insert(&port.label), at, message);
        } else {
            claimed.labels_of_group.insert(&port.label);
        }
        self.within(at.field("To"), port.to, -1, u16::MAX.into());
    }
}
