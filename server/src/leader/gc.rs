//! Removes what has ended: by age on the leader, and on demand through any server.
//!
//! The state names its own garbage, and checks each item again as it removes it. So a list that has gone
//! stale does no harm.

use std::convert::Infallible;

use drover_state::{Ages, Command, Garbage, State};
use tokio::time::sleep;

use crate::{
    cluster::{Cluster, Consistency, Unavailable, WriteError},
    now,
};

/// Keeps each entry short, so that other writes pass between them.
const ITEMS_PER_ENTRY: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sweep {
    Remove,
    DryRun,
}

pub(super) async fn run(cluster: &Cluster) -> Infallible {
    let config = cluster.config();
    let ages = Ages {
        job: config.job_gc_threshold,
        evaluation: config.eval_gc_threshold,
        deployment: config.deployment_gc_threshold,
        node: config.node_gc_threshold,
    };
    loop {
        sleep(config.gc_interval).await;
        for batch in
            garbage(cluster.replica().feed.state(), ages).await.unwrap_or_default().chunks(ITEMS_PER_ENTRY)
        {
            if let Err(error) = cluster.decree(Command::Collect(batch.to_vec())).await {
                tracing::warn!("can't collect garbage: {error}");
                break;
            }
        }
    }
}

impl Cluster {
    /// Collects all that has ended, whatever its age, and lists it.
    pub(crate) async fn collect(&self, sweep: Sweep) -> Result<Vec<Garbage>, WriteError> {
        let found = garbage(self.read(Consistency::Linearizable).await?, Ages::default()).await?;
        if sweep == Sweep::Remove {
            for batch in found.chunks(ITEMS_PER_ENTRY) {
                self.write(Command::Collect(batch.to_vec())).await?;
            }
        }
        Ok(found)
    }
}

/// The search reads every record, so it runs off the async threads. It fails only as the server stops.
async fn garbage(state: State, ages: Ages) -> Result<Vec<Garbage>, Unavailable> {
    tokio::task::spawn_blocking(move || state.garbage(now(), &ages).collect())
        .await
        .map_err(|_| Unavailable::NoQuorum)
}
