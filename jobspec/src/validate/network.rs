//! The rules for `network` blocks and their ports.

use std::collections::BTreeSet;

use super::{Checker, Place};
use crate::{Network, Port, TaskGroup};

/// What the ports of one allocation have claimed so far.
#[derive(Default)]
struct Claimed<'a> {
    labels_of_group: BTreeSet<&'a str>,
    /// Of the group or task that is being checked.
    labels: BTreeSet<&'a str>,
    numbers: BTreeSet<(&'a str, i64)>,
}

impl Checker<'_> {
    pub(super) fn networks(&mut self, at: Place, group: &TaskGroup) {
        let mut claimed = Claimed::default();
        for (index, network) in group.networks.iter().enumerate() {
            let at = at.item("Networks", index);
            self.require(index == 0, at, "a group can have only one `network`");
            if !network.mode.starts_with("cni/") {
                self.one_of(at.field("Mode"), &network.mode, &["", "host", "bridge", "none", "cni/NAME"]);
            }
            self.network(at, network, &mut claimed);
        }
        claimed.labels_of_group = std::mem::take(&mut claimed.labels);
        for (index, task) in group.tasks.iter().enumerate() {
            let at = at.item("Tasks", index);
            let at = at.field("Resources");
            claimed.labels.clear();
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
            let is_free = claimed.numbers.insert((&port.host_network, port.value));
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
        self.name(at.field("Label"), "the port's label", &port.label);
        let is_new =
            claimed.labels.insert(&port.label) && !claimed.labels_of_group.contains(port.label.as_str());
        self.require(is_new, at, "another port of this group has the same label");
        self.within(at.field("To"), port.to, -1, u16::MAX.into());
    }
}
