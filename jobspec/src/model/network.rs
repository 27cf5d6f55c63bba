//! The `network` block.

use super::Labels;

blocks! {
    pub struct Network {
        /// `host`, `bridge`, `none` or `cni/NAME`. Empty means `host`.
        mode: String as "Mode";
        device: String as "Device";
        cidr: String as "CIDR";
        ip: String as "IP";
        hostname: String as "Hostname";
        mbits: i64 as "MBits";
        dns: Option<Box<Dns>> as "DNS";
        cni: Option<Box<Cni>> as "CNI";
        /// The `port` blocks that have a `static` value.
        reserved_ports: Vec<Port> as "ReservedPorts";
        dynamic_ports: Vec<Port> as "DynamicPorts" in "port";
    }

    pub struct Port {
        label: String as "Label" in label;
        value: i64 as "Value" in "static";
        /// -1 for the same number as on the host.
        to: i64 as "To";
        host_network: String as "HostNetwork";
        ignore_collision: bool as "IgnoreCollision";
    }

    pub struct Dns {
        servers: Vec<String> as "Servers";
        searches: Vec<String> as "Searches";
        options: Vec<String> as "Options";
    }

    pub struct Cni {
        args: Labels as "Args";
    }
}

/// One port that an allocation needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PortRequest<'a> {
    pub label: &'a str,
    /// The `static` port on the host. `None` leaves the choice to the scheduler.
    pub value: Option<u16>,
    /// The port inside the task's network, if it differs from the host's.
    pub to: Option<u16>,
    /// `None` for the node's own address.
    pub host_network: Option<&'a str>,
}

impl Network {
    /// The static ports, then the dynamic ones.
    pub fn ports(&self) -> impl Iterator<Item = PortRequest<'_>> {
        let number = |number: i64| u16::try_from(number).ok().filter(|number| *number != 0);
        let reserved = self.reserved_ports.iter().map(move |port| (port, number(port.value)));
        let dynamic = self.dynamic_ports.iter().map(|port| (port, None));
        reserved.chain(dynamic).map(move |(port, value)| PortRequest {
            label: &port.label,
            value,
            to: number(port.to),
            host_network: Some(port.host_network.as_str()).filter(|name| !matches!(*name, "" | "default")),
        })
    }
}
