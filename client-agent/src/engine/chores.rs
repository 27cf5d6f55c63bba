//! Slow work that runs beside the engine. Its end, however it comes, earns its allocation another look.

use std::{collections::BTreeMap, sync::Arc};

use drover_jobspec::runtime::{AllocId, Version};
use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::host::Changes;

/// There is at most one of each for an allocation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Dismantle,
    Prefetch(Version),
    /// These three name a task.
    Prepare(String),
    Tend(String),
    /// Kill or remove its container.
    Sweep(String),
}

pub(super) struct Chores {
    runtime: Handle,
    changes: Arc<Changes>,
    all: BTreeMap<AllocId, BTreeMap<Kind, Chore>>,
}

struct Chore {
    /// Dropping it cancels the work.
    leash: Option<DropGuard>,
    over: CancellationToken,
}

struct Ending {
    id: AllocId,
    over: CancellationToken,
    changes: Arc<Changes>,
}

impl Chores {
    pub(super) fn new(runtime: Handle, changes: Arc<Changes>) -> Self {
        Self { runtime, changes, all: BTreeMap::new() }
    }

    /// Does nothing if one of its kind is under way.
    pub(super) fn start(&mut self, id: AllocId, kind: Kind, work: impl Future<Output = ()> + Send + 'static) {
        if self.of(id).contains(&kind) {
            return;
        }
        let (stop, over) = (CancellationToken::new(), CancellationToken::new());
        let ending = Ending { id, over: over.clone(), changes: Arc::clone(&self.changes) };
        self.all.entry(id).or_default().insert(kind, Chore { leash: Some(stop.clone().drop_guard()), over });
        let work = Box::pin(work);
        self.runtime.spawn(async move {
            let _ending = ending;
            stop.run_until_cancelled(work).await;
        });
    }

    /// It counts as under way until it has let go of all that it holds.
    pub(super) fn cancel(&mut self, id: AllocId, kind: &Kind) {
        if let Some(chore) = self.all.get_mut(&id).and_then(|chores| chores.get_mut(kind)) {
            chore.leash = None;
        }
    }

    /// For a chore that hands in its result. False if it was cancelled first.
    pub(super) fn finish(&mut self, id: AllocId, kind: &Kind) -> bool {
        self.all
            .get_mut(&id)
            .and_then(|chores| chores.remove(kind))
            .is_some_and(|chore| chore.leash.is_some())
    }

    /// Those under way.
    pub(super) fn of(&mut self, id: AllocId) -> Vec<Kind> {
        let Some(chores) = self.all.get_mut(&id) else { return Vec::new() };
        chores.retain(|_, chore| !chore.over.is_cancelled());
        let kinds: Vec<_> = chores.keys().cloned().collect();
        if kinds.is_empty() {
            self.all.remove(&id);
        }
        kinds
    }

    pub(super) fn ids(&self) -> Vec<AllocId> {
        self.all.keys().copied().collect()
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        self.over.cancel();
        self.changes.note(self.id);
    }
}
