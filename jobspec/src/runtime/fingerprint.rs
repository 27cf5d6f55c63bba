//! What an agent tells the servers about its host.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    net::IpAddr,
    str::FromStr,
};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub name: String,
    pub datacenter: String,
    /// Where the node's tasks can be reached.
    pub address: IpAddr,
    pub capacity: Room,
    pub dynamic_ports: PortRange,
    /// The task drivers that work on this host.
    pub drivers: BTreeSet<String>,
    /// Facts under Nomad's names, such as `kernel.name`.
    pub attributes: BTreeMap<String, String>,
    pub meta: BTreeMap<String, String>,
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
