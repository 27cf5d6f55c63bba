//! Between the protocol's messages and the reconciler's types.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use drover_jobspec::{
    Job,
    runtime::{AllocId, ClusterId, Epoch, Incarnation, Index, NodeId, SpecKey, Version},
};
use drover_proto::{agent as pb, record};
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::link::Fault;
use crate::reconciler::{Fetch, Fetched, View};

pub(super) fn id<T: From<Uuid>>(bytes: &[u8]) -> Result<T, Fault> {
    Uuid::from_slice(bytes).map(T::from).map_err(|_| Fault::Other("it sent a malformed id".to_owned()))
}

pub(super) fn bytes(id: Uuid) -> Bytes {
    Bytes::copy_from_slice(id.as_bytes())
}

pub(super) fn caller(node: NodeId, cluster: Option<ClusterId>) -> Option<pb::Caller> {
    Some(pb::Caller { node_id: bytes(node.0), cluster_id: cluster.map(|id| bytes(id.0)).unwrap_or_default() })
}

pub(super) fn view(view: Option<pb::View>) -> Result<View, Fault> {
    let pb::View { cluster_id, epoch, index } = view.unwrap_or_default();
    Ok(View { cluster: id(&cluster_id)?, epoch: Epoch(epoch), index: Index(index) })
}

/// One bad stamp spoils the list: leaving it out would be an order to kill.
pub(super) fn stamps(stamps: &[pb::Stamp]) -> Result<Vec<(AllocId, Index)>, Fault> {
    stamps.iter().map(|stamp| Ok((id(&stamp.id)?, Index(stamp.modify_index)))).collect()
}

pub(super) fn fetch(caller: Option<pb::Caller>, fetch: &Fetch) -> pb::FetchRequest {
    pb::FetchRequest {
        caller,
        min_index: fetch.min_index.0,
        ids: fetch.ids.iter().map(|id| bytes(id.0)).collect(),
        known: fetch.known.iter().map(|key| pb::SpecKey { job: key.job.0, version: key.version.0 }).collect(),
    }
}

/// A body that can't be read is left out, so that it holds up no other.
pub(super) fn fetched(answer: pb::FetchResponse) -> Result<Fetched, Fault> {
    let spec = |spec: &pb::Spec| {
        let key = spec.key.map(|key| SpecKey { job: Incarnation(key.job), version: Version(key.version) })?;
        Some((key, Arc::new(readable(&spec.job).map(Job::with_proxies)?)))
    };
    Ok(Fetched {
        assignments: answer.assignments.iter().filter_map(|body| readable(body)).collect(),
        specs: answer.specs.iter().filter_map(spec).collect::<BTreeMap<_, _>>(),
        view: view(answer.view)?,
    })
}

fn readable<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    record::decode(bytes).inspect_err(|error| tracing::warn!("an allocation must wait: {error}")).ok()
}
