//! Writing replies. No record may be cached: an instance can go at any moment.

use std::{collections::BTreeSet, net::IpAddr};

use drover_jobspec::runtime::Endpoint;
use hickory_proto::{
    op::{Edns, Message, Metadata, Query, ResponseCode},
    rr::{
        Name, RData, Record, RecordType,
        rdata::{CNAME, SOA, SRV},
    },
};

use crate::name::{Ours, Subject};

/// Fits any path without fragments.
pub(crate) const MAX_UDP_BYTES: u16 = 1232;
/// More would not fit in a message.
const MAX_INSTANCES: usize = 500;

/// A reply with no records.
pub(crate) fn bare(request: &Message, code: ResponseCode) -> Message {
    let mut reply = Message::response(request.metadata.id, request.metadata.op_code);
    reply.metadata = Metadata::response_from_request(&request.metadata);
    reply.metadata.response_code = code;
    reply.queries.extend(request.queries.first().cloned());
    if request.edns.is_some() {
        reply.edns.insert(Edns::new()).set_max_payload(MAX_UDP_BYTES);
    }
    reply
}

/// The records keep the order of `instances`.
pub(crate) fn answer(request: &Message, query: &Query, ours: &Ours, instances: &[&Endpoint]) -> Message {
    let instances = &instances[..instances.len().min(MAX_INSTANCES)];
    let exists = !instances.is_empty() || matches!(ours.subject, Subject::Address(_) | Subject::Branch);
    let mut reply = bare(request, if exists { ResponseCode::NoError } else { ResponseCode::NXDomain });
    reply.metadata.authoritative = true;
    let data = match (&ours.subject, query.query_type) {
        (Subject::Address(address), kind) => addresses([*address], kind),
        (Subject::Branch, RecordType::SOA) if query.name == ours.zone => vec![start_of(&ours.zone)],
        (_, RecordType::SRV) => {
            let glue =
                distinct(literals(instances)).filter_map(|it| Some(record(ours.name_of(it)?, it.into())));
            reply.additionals.extend(glue);
            let mut seen = BTreeSet::new();
            instances
                .iter()
                .filter(|it| seen.insert((&it.address, it.port)))
                .filter_map(|it| server(ours, it))
                .collect()
        }
        // A name can have an alias only if it has nothing else.
        (_, RecordType::A | RecordType::AAAA | RecordType::CNAME | RecordType::ANY)
            if literals(instances).next().is_none() =>
        {
            instances
                .iter()
                .find_map(|it| host_name(it))
                .map(|name| RData::CNAME(CNAME(name)))
                .into_iter()
                .collect()
        }
        (_, kind) => addresses(literals(instances), kind),
    };
    if data.is_empty() {
        reply.authorities.push(record(ours.zone.clone(), start_of(&ours.zone)));
    }
    reply.answers.extend(data.into_iter().map(|data| record(query.name.clone(), data)));
    reply
}

/// Leaves out what does not fit, and says so if that is part of the answer.
pub(crate) fn encode(mut reply: Message, limit: u16) -> Option<Vec<u8>> {
    loop {
        let bytes = reply.to_vec().ok()?;
        if bytes.len() <= limit.into() {
            return Some(bytes);
        } else if !reply.additionals.is_empty() {
            reply.additionals.clear();
        } else {
            reply.answers.pop()?;
            reply.answers.truncate(reply.answers.len() * usize::from(limit) / bytes.len() + 1);
            reply.metadata.truncation = true;
        }
    }
}

fn record(name: Name, data: RData) -> Record {
    Record::from_rdata(name, 0, data)
}

fn literals(instances: &[&Endpoint]) -> impl Iterator<Item = IpAddr> {
    instances.iter().filter_map(|instance| instance.address.parse().ok())
}

fn distinct(addresses: impl IntoIterator<Item = IpAddr>) -> impl Iterator<Item = IpAddr> {
    let mut seen = BTreeSet::new();
    addresses.into_iter().filter(move |address| seen.insert(*address))
}

fn addresses(all: impl IntoIterator<Item = IpAddr>, kind: RecordType) -> Vec<RData> {
    distinct(all)
        .map(RData::from)
        .filter(|data| kind == RecordType::ANY || data.record_type() == kind)
        .collect()
}

fn host_name(instance: &Endpoint) -> Option<Name> {
    Name::from_ascii(&instance.address).and_then(|name| name.append_domain(&Name::root())).ok()
}

fn server(ours: &Ours, instance: &Endpoint) -> Option<RData> {
    let target = instance.address.parse().map_or_else(|_| host_name(instance), |it| ours.name_of(it))?;
    Some(RData::SRV(SRV::new(1, instance.weight, instance.port, target)))
}

fn start_of(zone: &Name) -> RData {
    RData::SOA(SOA::new(zone.clone(), zone.clone(), 1, 3600, 600, 86_400, 0))
}
