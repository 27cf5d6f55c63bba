//! What only the leader does. Each duty starts from the state alone, so recovery is the normal path, and
//! all are dropped the moment this server stops leading or loses its quorum.

mod expiry;
mod gc;
mod liveness;
mod scheduling;

use std::{io, time::Duration};

use drover_jobspec::runtime::ClusterId;
use drover_state::Command;
use tokio::time::sleep;
use uuid::Uuid;

pub(crate) use self::{gc::Sweep, liveness::Liveness};
use crate::cluster::{Cluster, Consistency, WriteError};

/// The wait after a failed write, during which a lost quorum comes to light and ends the duty.
const PAUSE: Duration = Duration::from_millis(250);

pub(crate) async fn serve_terms(cluster: Cluster) -> io::Result<()> {
    let mut leaders = cluster.leaders();
    loop {
        leaders.mark_unchanged();
        let duties = async {
            match cluster.term_in_office() {
                Some(term) => lead(&cluster, term).await,
                None => std::future::pending().await,
            }
        };
        // A duty keeps nothing but what it can rebuild, so it may be dropped at any point.
        tokio::select! {
            biased;
            changed = leaders.changed() => changed.map_err(io::Error::other)?,
            failed = duties => return failed,
        }
    }
}

async fn lead(cluster: &Cluster, term: u64) -> io::Result<()> {
    while let Err(error) = take_office(cluster).await {
        tracing::debug!("can't take office yet: {error}");
        sleep(PAUSE).await;
    }
    tokio::select! {
        failed = scheduling::run(cluster) => failed,
        never = expiry::run(cluster, term) => match never {},
        never = gc::run(cluster) => match never {},
    }
}

/// Returns once this server has applied all that earlier leaders committed.
async fn take_office(cluster: &Cluster) -> Result<(), WriteError> {
    if cluster.replica().feed.state().cluster().is_none() {
        cluster.decree(Command::Found { cluster: ClusterId(Uuid::new_v4()) }).await?;
    }
    cluster.read(Consistency::Linearizable).await?;
    Ok(())
}
