//! What an agent tells the servers about its host.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    fmt,
    net::IpAddr,
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use super::NodeId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub name: String,
    pub datacenter: String,
    pub class: String,
    pub pool: String,
    /// Where the node's tasks can be reached.
    pub address: IpAddr,
    /// Other addresses, by the names that a port's `host_network` may ask for.
    pub host_networks: BTreeMap<String, IpAddr>,
    pub host_volumes: BTreeMap<String, HostVolume>,
    pub capacity: Room,
    /// The part of `capacity` that is kept for the host itself.
    pub reserved: Room,
    /// Never given to an allocation, on any address.
    pub reserved_ports: BTreeSet<u16>,
    pub dynamic_ports: PortRange,
    /// The task drivers that work on this host.
    pub drivers: BTreeSet<String>,
    /// Whether it can give an allocation a network of its own.
    pub bridges: bool,
    /// Facts under Nomad's names, such as `kernel.name`.
    pub attributes: BTreeMap<String, String>,
    pub meta: BTreeMap<String, String>,
}

/// A folder that a group's `volume` may ask its node to have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostVolume {
    pub path: String,
    pub read_only: bool,
}

impl Fingerprint {
    /// A node in `dc1` and the pool `default`, with no drivers.
    pub fn new(name: impl Into<String>, address: IpAddr, capacity: Room) -> Self {
        Self {
            name: name.into(),
            datacenter: "dc1".to_owned(),
            class: String::new(),
            pool: "default".to_owned(),
            address,
            host_networks: BTreeMap::new(),
            host_volumes: BTreeMap::new(),
            capacity,
            reserved: Room::default(),
            reserved_ports: BTreeSet::new(),
            dynamic_ports: PortRange::default(),
            drivers: BTreeSet::new(),
            bridges: false,
            attributes: BTreeMap::new(),
            meta: BTreeMap::new(),
        }
    }

    /// What allocations may take between them.
    pub fn allocatable(&self) -> Room {
        self.capacity.minus(self.reserved)
    }

    /// The value of one side of a constraint. Plain text is itself; `None` if the node lacks the fact.
    pub fn resolve<'a>(&'a self, node: NodeId, target: &'a str) -> Option<Cow<'a, str>> {
        match target.strip_prefix("${") {
            Some(name) => self.fact(node, name.strip_suffix('}')?.trim()),
            None => Some(target.into()),
        }
    }

    /// Every name that [`Self::fact`] knows, with its value.
    pub(super) fn facts(&self, node: NodeId) -> impl Iterator<Item = (String, String)> {
        let own = ["unique.id", "unique.name", "datacenter", "class", "pool"].map(|it| format!("node.{it}"));
        let attributes = self.attributes.keys().map(|name| format!("attr.{name}"));
        let meta = self.meta.keys().map(|name| format!("meta.{name}"));
        let names = own.into_iter().chain(attributes).chain(meta);
        names.filter_map(move |name| self.fact(node, &name).map(|value| (name, value.into_owned())))
    }

    fn fact(&self, node: NodeId, name: &str) -> Option<Cow<'_, str>> {
        let value = match name.split_once('.')? {
            ("attr", name) => self.attributes.get(name)?,
            ("meta", name) => self.meta.get(name)?,
            ("node", "unique.id") => return Some(node.to_string().into()),
            ("node", "unique.name") => &self.name,
            ("node", "datacenter") => &self.datacenter,
            ("node", "class") => &self.class,
            ("node", "pool") => &self.pool,
            _ => return None,
        };
        Some(value.into())
    }
}

/// An amount of each resource that placement counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Room {
    pub cpu_mhz: u64,
    pub memory_mb: u64,
    pub disk_mb: u64,
}

impl Room {
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    #[must_use]
    pub fn minus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }

    pub fn holds(self, need: Self) -> bool {
        need.minus(self) == Self::default()
    }

    fn combine(self, other: Self, each: fn(u64, u64) -> u64) -> Self {
        Self {
            cpu_mhz: each(self.cpu_mhz, other.cpu_mhz),
            memory_mb: each(self.memory_mb, other.memory_mb),
            disk_mb: each(self.disk_mb, other.disk_mb),
        }
    }
}

/// Both ends included; written `20000-32000`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PortRange {
    pub first: u16,
    pub last: u16,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a port range: write two ports from 1 to 65535, lowest first, such as 20000-32000")]
pub struct PortRangeError(String);

impl Default for PortRange {
    fn default() -> Self {
        Self { first: 20_000, last: 32_000 }
    }
}

impl FromStr for PortRange {
    type Err = PortRangeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('-')
            .and_then(|(first, last)| Some(Self { first: first.parse().ok()?, last: last.parse().ok()? }))
            .filter(|range| 0 < range.first && range.first <= range.last)
            .ok_or_else(|| PortRangeError(text.to_owned()))
    }
}

impl fmt::Display for PortRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.first, self.last)
    }
}
