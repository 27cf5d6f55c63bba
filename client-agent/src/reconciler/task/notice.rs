//! Giving notice: a task that the agent itself means to signal leaves the catalogue first.

use std::time::Duration;

use drover_jobspec::{
    Task, TaskGroup,
    runtime::{TaskEventKind as Event, TaskStatus, Timestamp, Withdrawal},
};

use super::{Restart, TaskFacts};

/// How long a signal waits for the servers to confirm that the task's services are unlisted.
const WITHDRAWAL_PATIENCE: Duration = Duration::from_secs(2);

impl TaskFacts {
    pub(in crate::reconciler) fn want_restart(&mut self, why: Restart, reason: String, now: Timestamp) {
        self.restart.get_or_insert(why);
        self.note(now, Event::RestartRequested { reason });
    }

    /// Returns when its services count as unlisted. An end is never taken back.
    pub(in crate::reconciler) fn withdraw(&mut self, why: Withdrawal, now: Timestamp) -> Timestamp {
        if ![Some(why), Some(Withdrawal::End)].contains(&self.status.withdrawn) {
            (self.status.withdrawn, self.unlisted_at) = (Some(why), None);
        }
        *self.unlisted_at.get_or_insert(now + WITHDRAWAL_PATIENCE)
    }

    pub(in crate::reconciler) fn unlisted_at(&self) -> Option<Timestamp> {
        self.unlisted_at
    }

    /// The servers have committed `told`.
    pub(in crate::reconciler) fn note_committed(&mut self, told: &TaskStatus, now: Timestamp) {
        if (told.withdrawn, told.restarts) == (self.status.withdrawn, self.status.restarts) {
            self.unlisted_at = self.unlisted_at.map(|at| at.min(now));
        }
    }

    /// When to signal a task that is to run again. Its services go first.
    pub(super) fn restart_due(
        &mut self,
        task: &Task,
        group: &TaskGroup,
        is_orphan: bool,
        now: Timestamp,
    ) -> Option<Timestamp> {
        if self.restart.is_none() && !is_orphan {
            None
        } else if !group.serves_through(task) {
            Some(now)
        } else if is_orphan {
            Some(self.withdraw(Withdrawal::Restart, now))
        } else {
            Some(
                self.withdraw(Withdrawal::Restart, now)
                    + group.shutdown_delay.to_std()
                    + task.shutdown_delay.to_std(),
            )
        }
    }
}
