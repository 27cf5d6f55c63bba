//! What the reconciler asks its driver to do.

use std::sync::Arc;

use drover_jobspec::{
    Job,
    runtime::{AllocId, CheckKey, Placement, Report, Successor, Timestamp},
};

use super::Write;

/// A turn's actions come in the order of this list: a stop waits for no disk, and nothing is launched
/// or reported that a crash could make the agent forget.
#[derive(Clone, Debug)]
pub enum Action {
    /// Send a signal, by its name in the job (empty for the default), to the task's main process.
    Signal { id: AllocId, task: String, signal: String },
    /// Kill every process of the task, and cancel whatever is being got ready for it.
    Kill { id: AllocId, task: String },
    /// Make these durable, all or none, before going on.
    Save(Vec<Write>),
    /// Get this run of the task ready, and start a supervisor for it. Runs count from 1.
    Launch { subject: Subject, task: String, run: u32 },
    /// Keep a running task's templates, name server and routes up to date.
    Tend { subject: Subject, task: String },
    /// Pull these images, unless that has begun, and then call
    /// [`Reconciler::prefetched`](super::Reconciler::prefetched).
    Prefetch { id: AllocId, successor: Arc<Successor> },
    /// Remove the task's empty cgroup.
    Release { id: AllocId, task: String },
    /// Remove the allocation's folder and the records of its runs.
    Remove { id: AllocId },
    /// Run a check once, and pass the result to [`Reconciler::probed`](super::Reconciler::probed).
    Probe { subject: Subject, probe: Probe },
    /// Send these to the servers.
    Report(Vec<Report>),
    /// Remove the allocation's network, and unmount its secrets.
    Dismantle { id: AllocId },
}

/// An allocation and its job.
#[derive(Clone, Debug)]
pub struct Subject {
    pub placement: Placement,
    pub job: Arc<Job>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    pub id: AllocId,
    pub check: CheckKey,
    pub asked_at: Timestamp,
}

impl Action {
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::Signal { .. } | Self::Kill { .. } => 0,
            Self::Save(_) => 1,
            Self::Launch { .. } => 2,
            Self::Tend { .. }
            | Self::Prefetch { .. }
            | Self::Release { .. }
            | Self::Remove { .. }
            | Self::Probe { .. } => 3,
            Self::Report(_) => 4,
            Self::Dismantle { .. } => 5,
        }
    }
}

/// What one look at one allocation comes to.
pub(super) struct Plan {
    pub id: AllocId,
    pub now: Timestamp,
    pub actions: Vec<Action>,
    pub wake: Option<Timestamp>,
}

impl Plan {
    pub(super) fn new(id: AllocId, now: Timestamp) -> Self {
        Self { id, now, actions: Vec::new(), wake: None }
    }

    pub(super) fn wake_at(&mut self, at: Timestamp) {
        self.wake = Some(self.wake.map_or(at, |wake| wake.min(at)));
    }

    /// Whether `at` has come. If not, there will be another look when it does.
    pub(super) fn reached(&mut self, at: Timestamp) -> bool {
        if self.now < at {
            self.wake_at(at);
        }
        at <= self.now
    }

    /// Kills, and looks again in case that did not work.
    pub(super) fn kill(&mut self, task: &str) {
        self.actions.push(Action::Kill { id: self.id, task: task.to_owned() });
        self.wake_at(self.now + super::RETRY);
    }
}
