//! Where a service or a check is to be found. Servers and agents must agree on that.

use std::{
    fmt,
    net::{IpAddr, Ipv6Addr},
};

use super::{Environment, Placement};
use crate::{AddressMode, Check, Service, Task, driver::DockerConfig};

/// One allocation, as the owner of a service sees it.
pub struct Locator<'a> {
    pub placement: &'a Placement,
    pub environment: &'a Environment,
    /// `None` for the group.
    pub owner: Option<&'a Task>,
    /// The address of the allocation's own network.
    pub bridged: Option<IpAddr>,
    /// The address of the owner's container.
    pub contained: Option<IpAddr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// An address or a name.
    pub host: String,
    pub port: Option<u16>,
}

impl Locator<'_> {
    /// `None` while the address that its mode asks for is unknown.
    pub fn service(&self, service: &Service) -> Option<Location> {
        let mode = match &service.address_mode {
            AddressMode::Auto if self.contained.is_some() && self.has_named_network() => &AddressMode::Driver,
            mode => mode,
        };
        self.find(service, mode, &self.environment.interpolate(&service.port_label))
    }

    pub fn check(&self, service: &Service, check: &Check) -> Option<Location> {
        let label = self.label_of(service, check);
        // A bare number in a bridge network is mapped to no port of the host.
        let is_inner = self.bridged.is_some() && self.placement.ports.iter().all(|port| port.label != label);
        let is_unsaid = check.address_mode == AddressMode::default();
        self.find(
            service,
            if is_inner && is_unsaid { &AddressMode::Alloc } else { &check.address_mode },
            &label,
        )
    }

    pub fn label_of(&self, service: &Service, check: &Check) -> String {
        let label = if check.port_label.is_empty() { &service.port_label } else { &check.port_label };
        self.environment.interpolate(label)
    }

    /// The port that a task listens on, for a label or a number.
    pub fn inner_port(&self, label: &str) -> Option<u16> {
        let mapped = self.owner.and_then(|task| DockerConfig::port_map_of(task).ok()?.remove(label));
        let bound = self.placement.ports.iter().find(|port| port.label == label);
        mapped.or(bound.map(|port| port.to.unwrap_or(port.value))).or_else(|| label.parse().ok())
    }

    fn find(&self, service: &Service, mode: &AddressMode, label: &str) -> Option<Location> {
        let bound = self.placement.ports.iter().find(|port| port.label == label);
        let outer = bound.map(|port| port.value).or_else(|| label.parse().ok());
        let (address, port) = match mode {
            _ if !service.address.is_empty() => {
                return Some(Location { host: self.environment.interpolate(&service.address), port: outer });
            }
            AddressMode::Alloc => (self.bridged?, self.inner_port(label)),
            AddressMode::Driver => (self.contained.or(self.bridged)?, self.inner_port(label)),
            _ => (bound.and_then(|port| port.address).unwrap_or(self.placement.address), outer),
        };
        Some(Location { host: address.to_string(), port })
    }

    /// Whoever puts a container on a Docker network of their own expects to reach it there.
    fn has_named_network(&self) -> bool {
        let mode = self.owner.and_then(|task| task.config.get("network_mode")?.as_str());
        mode.is_some_and(|mode| {
            !matches!(self.environment.interpolate(mode).as_str(), "" | "default" | "bridge")
        })
    }
}

/// `HOST:PORT`, as a URL has it.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.parse::<Ipv6Addr>().is_ok() { write!(f, "[{}]", self.host) } else { self.host.fmt(f) }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}
