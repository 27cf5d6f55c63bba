//! Functions of IP address ranges.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use super::{Arguments, Function, Host, Outcome, Value, mistake};

pub(super) const ALL: &[Function] = &[
    Function("cidrhost(prefix, number)", host_address),
    Function("cidrnetmask(prefix)", |args, _| {
        let prefix = Prefix::parse(&args.text()?)?;
        Ok(prefix.address(!prefix.last_host()).to_string().into())
    }),
    Function("cidrsubnet(prefix, bits, number)", subnet),
    Function("cidrsubnets(prefix, bits, ...)", subnets),
];

#[derive(Clone, Copy)]
struct Prefix {
    first: u128,
    /// The bits that tell its hosts apart.
    host_bits: u32,
    is_v4: bool,
}

impl Prefix {
    fn parse(text: &str) -> Outcome<Self> {
        let parsed = text.split_once('/').and_then(|(address, length)| {
            let (bits, width, is_v4) = match address.parse().ok()? {
                IpAddr::V4(address) => (address.to_bits().into(), Ipv4Addr::BITS, true),
                IpAddr::V6(address) => (address.to_bits(), Ipv6Addr::BITS, false),
            };
            let prefix = Self { first: bits, host_bits: width.checked_sub(length.parse().ok()?)?, is_v4 };
            Some(Self { first: bits & !prefix.last_host(), ..prefix })
        });
        parsed.ok_or_else(|| mistake(format!("{text:?} is not a prefix such as \"10.0.0.0/16\"")))
    }

    fn last_host(self) -> u128 {
        u128::MAX.unbounded_shr(u128::BITS - self.host_bits)
    }

    fn address(self, bits: u128) -> IpAddr {
        if self.is_v4 { Ipv4Addr::from_bits(bits as u32).into() } else { Ipv6Addr::from_bits(bits).into() }
    }

    fn longer_by(self, bits: usize) -> Outcome<Self> {
        let host_bits = u32::try_from(bits).ok().and_then(|bits| self.host_bits.checked_sub(bits));
        Ok(Self {
            host_bits: host_bits
                .ok_or_else(|| mistake(format!("{self} has no room for {bits} more bits")))?,
            ..self
        })
    }

    /// `part`, moved to start at this offset, if it is then still inside.
    fn place(self, part: Self, offset: Option<u128>) -> Outcome<Self> {
        let offset = offset.filter(|offset| *offset <= self.last_host());
        Ok(Self {
            first: self.first | offset.ok_or_else(|| mistake(format!("that is outside {self}")))?,
            ..part
        })
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = if self.is_v4 { Ipv4Addr::BITS } else { Ipv6Addr::BITS };
        write!(f, "{}/{}", self.address(self.first), width - self.host_bits)
    }
}

/// A negative number counts back from the end.
fn host_address(args: &mut Arguments, _: &mut Host) -> Outcome {
    let (prefix, number) = (Prefix::parse(&args.text()?)?, args.integer()?);
    let from_end = || prefix.last_host().checked_sub(u128::from(number.unsigned_abs()) - 1);
    let host = prefix.place(prefix, u128::try_from(number).ok().or_else(from_end))?;
    Ok(host.address(host.first).to_string().into())
}

fn subnet(args: &mut Arguments, _: &mut Host) -> Outcome {
    let prefix = Prefix::parse(&args.text()?)?;
    let part = prefix.longer_by(args.size()?)?;
    let offset = (args.size()? as u128).checked_mul(part.last_host().saturating_add(1));
    Ok(prefix.place(part, offset)?.to_string().into())
}

fn subnets(args: &mut Arguments, _: &mut Host) -> Outcome {
    let prefix = Prefix::parse(&args.text()?)?;
    let mut free = Some(0_u128);
    let mut next = |bits| {
        let part = prefix.longer_by(bits)?;
        let offset = free.and_then(|free| free.checked_next_multiple_of(part.last_host().saturating_add(1)));
        free = offset.and_then(|offset| offset.checked_add(part.last_host())?.checked_add(1));
        Ok(Value::from(prefix.place(part, offset)?.to_string()))
    };
    args.all(Arguments::size)?.into_iter().map(&mut next).collect()
}
