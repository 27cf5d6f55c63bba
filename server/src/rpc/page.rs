//! As many of the allocations that an agent asked for as fit in one message.

use std::collections::BTreeSet;

use bytes::Bytes;
use drover_jobspec::runtime::NodeId;
use drover_proto::agent::{FetchResponse, Spec, SpecKey};
use drover_state::State;
use tonic::Status;

use super::{read_id, write_record};

/// Well under gRPC's 4 MiB. Only a page's first allocation may take it further.
const PAGE_BYTES: usize = 2 << 20;

pub(super) fn fill(
    state: &State,
    node: NodeId,
    ids: &[Bytes],
    known: &[SpecKey],
) -> Result<FetchResponse, Status> {
    let mut held: BTreeSet<_> = known.iter().map(|key| (key.job, key.version)).collect();
    let mut page = FetchResponse::default();
    let mut bytes = 0;
    for id in ids {
        if let Some(allocation) = state.allocation(read_id(id)?).filter(|allocation| allocation.node == node)
        {
            let assignment = write_record(&allocation.assignment())?;
            let key = SpecKey { job: allocation.spec.job.0, version: allocation.spec.version.0 };
            let spec = state.spec(allocation.spec).filter(|_| held.insert((key.job, key.version)));
            let job = spec.map(write_record).transpose()?;
            bytes += assignment.len() + job.as_ref().map_or(0, Bytes::len);
            if bytes > PAGE_BYTES && !page.assignments.is_empty() {
                break;
            }
            page.assignments.push(assignment);
            page.specs.extend(job.map(|job| Spec { key: Some(key), job }));
        }
        page.covered += 1;
    }
    Ok(page)
}
