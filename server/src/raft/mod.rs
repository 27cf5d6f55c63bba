//! openraft, given a disk and a network.
//!
//! - `log`: the log and vote in sled, behind one writer thread.
//! - `machine`: applies committed entries to the state, and hands the result to `feed`.
//! - `snapshot`: the state in a file.
//! - `network`: Raft's calls to other servers. `crate::rpc` takes theirs.
//! - `wire`: openraft's types as Drover's own messages.
//! - `identity`: which server this is, and of which cluster.

mod feed;
mod identity;
mod log;
mod machine;
mod network;
mod snapshot;
#[cfg(test)]
mod tests;
pub(crate) mod wire;

use std::{fmt, io, sync::Arc, time::Duration};

use bytes::Bytes;
use drover_state::Outcome;
use drover_storage::Database;
use openraft::{SnapshotPolicy, type_config::alias};

pub(crate) use self::{
    feed::{Feed, Topic},
    identity::Identity,
    log::WriterThread,
    snapshot::{Snapshots, TRANSFER_DEADLINE},
};
use self::{log::Log, machine::Machine, network::Network};
use crate::{Config, ServerError, rpc::Dialer};

/// The version of what a server keeps in sled.
const FORMAT: u32 = 1;
pub(crate) const MAX_ENTRY_BYTES: usize = 16 << 20;

openraft::declare_raft_types!(
    pub(crate) Types: D = Proposal, R = Option<Outcome>, NodeId = ServerId, Node = Contact
);

pub(crate) type Raft = openraft::Raft<Types, Machine>;
pub(crate) type Membership = openraft::Membership<ServerId, Contact>;
type Entry = alias::EntryOf<Types>;
type LogId = alias::LogIdOf<Types>;
type Vote = alias::VoteOf<Types>;
type SnapshotMeta = alias::SnapshotMetaOf<Types>;
type Snapshot = alias::SnapshotOf<Types, std::fs::File>;

/// One life of a server's data folder. It is random, so none is ever used again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ServerId(pub(crate) u64);

impl From<u64> for ServerId {
    fn from(id: u64) -> Self {
        Self(id)
    }
}

impl fmt::Display for ServerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// What the membership records of a server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Contact {
    pub(crate) name: String,
    pub(crate) address: String,
}

/// An encoded [`drover_state::Entry`]. It stays opaque until it is applied, so copies cost nothing, and
/// no log line can show what a job holds.
#[derive(Clone)]
pub(crate) struct Proposal(pub(crate) Bytes);

impl fmt::Display for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

impl fmt::Debug for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Every timeout that the Raft multiplier stretches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    pub(crate) heartbeat: Duration,
    /// The longest election timeout, which is also the leader's lease.
    pub(crate) lease: Duration,
    /// How long a request waits for a quorum.
    pub(crate) patience: Duration,
}

impl Timing {
    pub(crate) fn new(multiplier: u32) -> Self {
        Self {
            heartbeat: Duration::from_millis(200) * multiplier,
            lease: Duration::from_secs(1) * multiplier,
            patience: Duration::from_secs(5) * multiplier,
        }
    }
}

/// A running Raft, and the parts of it that the rest of the server uses.
pub(crate) struct Replica {
    pub(crate) raft: Raft,
    pub(crate) identity: Arc<Identity>,
    pub(crate) feed: Arc<Feed>,
    pub(crate) snapshots: Snapshots,
    pub(crate) dialer: Arc<Dialer>,
}

impl Replica {
    /// Opens the data folder, and replays the log up to what was last known to be committed.
    pub(crate) async fn start(config: &Config) -> Result<(Self, WriterThread), ServerError> {
        let folder = config.data_dir.clone();
        let unusable = |cause: String| ServerError::Data { folder: config.data_dir.clone(), cause };
        let opened = blocking(move || {
            let database = Database::open(folder.join("raft"), FORMAT);
            Ok(database.map(|database| (database, folder.join("snapshots"))))
        });
        let (database, snapshot_folder) = opened.await.map_err(|error| unusable(error.to_string()))??;

        let feed = Arc::new(Feed::default());
        let published = feed.clone();
        let loaded = blocking(move || {
            let snapshots = Snapshots::open(snapshot_folder)?;
            let identity = Identity::load(database.clone())?;
            if identity.founder().is_none() && snapshots.current()?.is_some() {
                return Err(io::Error::other("it has a snapshot but no log"));
            }
            let machine = Machine::restore(snapshots.clone(), published)?;
            Ok((snapshots, Arc::new(identity), machine, Log::open(database)?))
        });
        let (snapshots, identity, machine, (log, writer)) =
            loaded.await.map_err(|error| unusable(error.to_string()))?;

        let timing = Timing::new(config.raft_multiplier);
        let dialer = Arc::new(Dialer::new(timing));
        let network = Network { identity: identity.clone(), dialer: dialer.clone(), timing };
        let settings = Arc::new(settings(timing, config.snapshot_entries));
        let raft = Raft::new(identity.id(), settings, network, log, machine).await;
        let raft = raft.map_err(|error| unusable(error.to_string()))?;
        Ok((Self { raft, identity, feed, snapshots, dialer }, writer))
    }
}

fn settings(timing: Timing, snapshot_entries: u64) -> openraft::Config {
    let millis = |duration: Duration| duration.as_millis().try_into().unwrap_or(u64::MAX);
    openraft::Config {
        cluster_name: "drover".to_owned(),
        heartbeat_interval: millis(timing.heartbeat),
        election_timeout_min: millis(timing.lease / 2),
        election_timeout_max: millis(timing.lease),
        enable_pre_vote: Some(true),
        // The commit index is saved without a sync. A leader that resumed with an old one, rather than
        // win a term and commit in it, would serve old state as current.
        enable_leader_restore: Some(false),
        // A follower started on an old copy of its data has already broken its word. Without this, openraft
        // would also take the leader down with a panic.
        allow_log_reversion: Some(true),
        // Lets the followers' disks work while the leader's does.
        broadcast_submitted_on_append: Some(true),
        backoff: "20ms 40ms ...250ms".to_owned(),
        snapshot_policy: SnapshotPolicy::LogsSinceLast(snapshot_entries),
        // Spares a follower that is only a little behind a whole snapshot.
        max_in_snapshot_log_to_keep: snapshot_entries / 2,
        install_snapshot_timeout: millis(TRANSFER_DEADLINE),
        ..openraft::Config::default()
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}
