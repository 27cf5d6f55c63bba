//! Gets a node's heartbeat to the leader's memory. None of them touches the log.

use std::{sync::MutexGuard, time::Instant};

use bytes::Bytes;
use drover_jobspec::runtime::NodeId;
use drover_proto::peer::VouchRequest;
use drover_state::Node;

use super::{Cluster, Miss, Unavailable, routing::Route};
use crate::{leader::Liveness, lock};

impl Cluster {
    /// The milliseconds until the next heartbeat is due, or `None` if the node is unknown or down. The
    /// leader names the interval because its grace is the one that counts.
    pub(crate) async fn heartbeat(&self, node: NodeId) -> Result<Option<u32>, Unavailable> {
        let vouched = self.at_leader(|route| async move {
            match route {
                Route::Here => self.vouch(node),
                Route::There(mut leader, recipient) => {
                    let request =
                        VouchRequest { recipient, node_id: Bytes::copy_from_slice(node.0.as_bytes()) };
                    Ok(leader.vouch(request).await?.into_inner().heartbeat_interval_ms)
                }
            }
        });
        vouched.await.map_err(|_| Unavailable::NoQuorum)
    }

    /// Takes a heartbeat, if this server leads.
    pub(crate) fn vouch(&self, node: NodeId) -> Result<Option<u32>, Miss> {
        let term = self.term_in_office().ok_or(Miss::NothingDone)?;
        if !self.replica().feed.state().node(node).is_some_and(Node::is_ready) {
            return Ok(None);
        }
        let mut liveness = self.liveness(term);
        liveness.heard(node, Instant::now());
        Ok(Some(liveness.interval().as_millis().try_into().unwrap_or(u32::MAX)))
    }

    pub(crate) fn liveness(&self, term: u64) -> MutexGuard<'_, Liveness> {
        let mut liveness = lock(&self.0.liveness);
        liveness.enter(term);
        liveness
    }
}
