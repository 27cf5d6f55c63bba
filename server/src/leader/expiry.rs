//! Marks silent nodes down.

use std::{convert::Infallible, time::Instant};

use drover_state::{Command, Silence};
use tokio::time::sleep;

use crate::cluster::Cluster;

/// A node's allocations are lost in the same entry, so this bounds the work of one.
const NODES_PER_ENTRY: usize = 128;

pub(super) async fn run(cluster: &Cluster, term: u64) -> Infallible {
    let period = cluster.liveness(term).check_period();
    loop {
        for batch in silences(cluster, term).chunks(NODES_PER_ENTRY) {
            if let Err(error) = cluster.decree(Command::MarkDown(batch.to_vec())).await {
                tracing::warn!("can't mark nodes down, so they get a new grace: {error}");
                break;
            }
        }
        sleep(period).await;
    }
}

fn silences(cluster: &Cluster, term: u64) -> Vec<Silence> {
    let state = cluster.replica().feed.state();
    let ready = state.nodes().filter(|node| node.is_ready()).map(|node| node.id);
    let overdue = cluster.liveness(term).overdue(ready, Instant::now());
    overdue
        .into_iter()
        .filter_map(|id| state.node(id))
        .inspect(
            |node| tracing::warn!(name = %node.fingerprint.name, id = %node.id, "a node has fallen silent"),
        )
        .map(|node| Silence { node: node.id, seen: node.modified.index })
        .collect()
}
