//! The addresses that allocations with a network of their own get.

use std::{fmt, net::Ipv4Addr, str::FromStr};

/// Written `172.26.64.0/20`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subnet {
    base: u32,
    prefix: u32,
}

impl Default for Subnet {
    /// Nomad's.
    fn default() -> Self {
        Self { base: Ipv4Addr::new(172, 26, 64, 0).to_bits(), prefix: 20 }
    }
}

impl FromStr for Subnet {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (base, prefix) = text.split_once('/')?;
            let prefix = prefix.parse().ok().filter(|prefix| (8..=29).contains(prefix))?;
            Some(Self {
                base: base.parse::<Ipv4Addr>().ok()?.to_bits() & (u32::MAX << (32 - prefix)),
                prefix,
            })
        };
        read().ok_or("write an IPv4 subnet from /8 to /29, such as 172.26.64.0/20")
    }
}

impl fmt::Display for Subnet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", Ipv4Addr::from_bits(self.base), self.prefix)
    }
}

impl Subnet {
    /// The host's end of every link.
    pub(super) fn gateway(self) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.base + 1)
    }

    /// Each address once, going round from one that `seed` picks.
    pub(super) fn addresses(self, seed: u32) -> impl Iterator<Item = Ipv4Addr> {
        let count = (1 << (32 - self.prefix)) - 3;
        (0..count).map(move |n| Ipv4Addr::from_bits(self.base + 2 + (seed % count + n) % count))
    }
}
