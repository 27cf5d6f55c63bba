//! What a name stands for.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use drover_jobspec::runtime::Endpoint;
use hickory_proto::rr::Name;

const ZONES: [&str; 2] = ["consul", "drover"];

/// A name in one of our zones.
pub(crate) struct Ours {
    pub zone: Name,
    pub subject: Subject,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    /// `[TAG.]NAME.service[.DATACENTER]`, or `_NAME._TAG.service` as in RFC 2782.
    Service(Selection),
    /// `HEX.addr`, which is what an SRV record points at.
    Address(IpAddr),
    /// It has no records, and names below it do.
    Branch,
    Nothing,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Selection {
    pub service: String,
    tag: Option<String>,
    datacenter: Option<String>,
}

impl Ours {
    pub(crate) fn read(name: &Name) -> Option<Self> {
        let labels: Vec<_> = name.iter().map(|label| String::from_utf8_lossy(label).to_lowercase()).collect();
        let labels: Vec<_> = labels.iter().map(String::as_str).collect();
        let (_, labels) = labels.split_last().filter(|(last, _)| ZONES.contains(last))?;
        let subject = match labels {
            [] | ["service" | "addr"] => Subject::Branch,
            [words @ .., "service"] => service(words, None),
            [words @ .., "service", datacenter] => service(words, Some(datacenter)),
            [digits, "addr"] => address(digits).map_or(Subject::Nothing, Subject::Address),
            _ => Subject::Nothing,
        };
        Some(Self { zone: name.trim_to(1), subject })
    }

    /// The name that [`Subject::Address`] is read from.
    pub(crate) fn name_of(&self, address: IpAddr) -> Option<Name> {
        let digits = match address {
            IpAddr::V4(address) => format!("{:08x}", address.to_bits()),
            IpAddr::V6(address) => format!("{:032x}", address.to_bits()),
        };
        self.zone.prepend_label("addr").and_then(|name| name.prepend_label(digits)).ok()
    }
}

impl Selection {
    pub(crate) fn covers(&self, instance: &Endpoint) -> bool {
        let has_tag = |tag: &String| instance.tags.iter().any(|own| own.to_lowercase() == *tag);
        instance.is_healthy()
            && self.tag.as_ref().is_none_or(has_tag)
            && self.datacenter.as_ref().is_none_or(|wanted| instance.datacenter.to_lowercase() == *wanted)
    }
}

fn service(words: &[&str], datacenter: Option<&str>) -> Subject {
    let (service, tag) = match words {
        [] => return Subject::Branch,
        [name, tag] if let Some((name, tag)) = name.strip_prefix('_').zip(tag.strip_prefix('_')) => {
            (name, (!matches!(tag, "tcp" | "udp")).then(|| tag.to_owned()))
        }
        [name] => (*name, None),
        [tag @ .., name] => (*name, Some(tag.join("."))),
    };
    Subject::Service(Selection {
        service: service.to_owned(),
        tag,
        datacenter: datacenter.map(str::to_owned),
    })
}

fn address(digits: &str) -> Option<IpAddr> {
    match digits.len() {
        8 => u32::from_str_radix(digits, 16).ok().map(|bits| Ipv4Addr::from_bits(bits).into()),
        32 => u128::from_str_radix(digits, 16).ok().map(|bits| Ipv6Addr::from_bits(bits).into()),
        _ => None,
    }
}
