//! Applies committed entries to the state, and publishes each result.

use std::{fs::File, io, mem, sync::Arc};

use drover_jobspec::runtime::Index;
use drover_proto::record;
use drover_state::{Changes, Outcome, State};
use futures_util::{Stream, TryStreamExt};
use openraft::{
    EntryPayload, RaftSnapshotBuilder, StoredMembership,
    storage::{ApplyResponder, EntryResponder, RaftStateMachine},
    type_config::alias::StoredMembershipOf,
};

use super::{Entry, Feed, LogId, Snapshot, SnapshotMeta, Snapshots, Types, blocking, snapshot};

/// The most entries applied before readers see them and other tasks get a turn.
const BATCH_ENTRIES: usize = 256;

pub(crate) struct Machine {
    state: State,
    /// The last entry and membership that `state` reflects.
    position: SnapshotMeta,
    snapshots: Snapshots,
    feed: Arc<Feed>,
}

/// What has been applied and not yet published.
#[derive(Default)]
struct Unpublished {
    changes: Changes,
    replies: Vec<(Option<ApplyResponder<Types>>, Option<Outcome>)>,
}

impl Machine {
    /// Starts from the newest snapshot. Blocks.
    pub(super) fn restore(snapshots: Snapshots, feed: Arc<Feed>) -> io::Result<Self> {
        let (position, state) = match snapshots.current()? {
            Some(current) => (current.meta, snapshot::load(&current.snapshot)?),
            None => Default::default(),
        };
        feed.replace(state.clone());
        Ok(Self { state, position, snapshots, feed })
    }

    fn apply_one(&mut self, entry: Entry, changes: &mut Changes) -> io::Result<Option<Outcome>> {
        let index = Index(entry.log_id.index);
        self.position.last_log_id = Some(entry.log_id);
        match entry.payload {
            EntryPayload::Normal(proposal) => {
                // The leader read it, so only an older release can't. To skip it would be to diverge.
                let command = record::decode(&proposal.0).map_err(io::Error::other)?;
                return Ok(Some(self.state.apply(index, command, changes)));
            }
            EntryPayload::Membership(membership) => {
                self.position.last_membership = StoredMembership::new(Some(entry.log_id), membership);
            }
            EntryPayload::Blank => {}
        }
        self.state.advance(index);
        Ok(None)
    }

    /// Publishes before it replies, so that whoever hears of a write can read it.
    fn publish(&self, Unpublished { changes, replies }: Unpublished) {
        self.feed.publish(self.state.clone(), changes);
        for (responder, outcome) in replies {
            if let Some(responder) = responder {
                responder.send(outcome);
            }
        }
    }
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = File;
    type SnapshotBuilder = Builder;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembershipOf<Types>)> {
        Ok((self.position.last_log_id, self.position.last_membership.clone()))
    }

    async fn apply<S>(&mut self, mut entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        let mut batch = Unpublished::default();
        while let Some((entry, responder)) = entries.try_next().await? {
            if batch.replies.len() == BATCH_ENTRIES {
                self.publish(mem::take(&mut batch));
                tokio::task::yield_now().await;
            }
            let outcome = self.apply_one(entry, &mut batch.changes)?;
            batch.replies.push((responder, outcome));
        }
        self.publish(batch);
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Builder {
        Builder {
            state: self.state.clone(),
            position: self.position.clone(),
            snapshots: self.snapshots.clone(),
        }
    }

    async fn install_snapshot(&mut self, meta: &SnapshotMeta, file: File) -> io::Result<()> {
        let (snapshots, position) = (self.snapshots.clone(), meta.clone());
        self.state = blocking(move || {
            let state = snapshot::load(&file)?;
            snapshots.adopt(position, &file).map(|_| state)
        })
        .await?;
        self.position = meta.clone();
        self.feed.replace(self.state.clone());
        tracing::info!(index = self.state.index().0, "installed the leader's snapshot");
        Ok(())
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<Snapshot>> {
        let snapshots = self.snapshots.clone();
        blocking(move || snapshots.current()).await
    }
}

/// Holds its own copy of the state, so that entries are applied while it writes.
#[derive(Clone)]
pub(crate) struct Builder {
    state: State,
    position: SnapshotMeta,
    snapshots: Snapshots,
}

impl RaftSnapshotBuilder<Types> for Builder {
    type SnapshotData = File;

    async fn build_snapshot(&mut self) -> io::Result<Snapshot> {
        let Self { state, position, snapshots } = self.clone();
        blocking(move || snapshots.save(position, &state)).await
    }
}
