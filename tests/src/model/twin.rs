//! The same history without garbage collection. It must run exactly the same allocations.

use drover_jobspec::runtime::{Timestamp, Version};
use drover_scheduler::Agenda;
use drover_state::{Allocation, Changes, Command, Entry, JobName, Outcome, State};

use crate::{Failure, checks::Checked};

#[derive(Default)]
pub(super) struct Twin {
    state: State,
    agenda: Agenda,
}

impl Twin {
    pub(super) fn round(&mut self, now: Timestamp, seed: u128) -> Option<Command> {
        self.agenda.round(&self.state, now, seed)
    }

    pub(super) fn restart_scheduler(&mut self) {
        self.agenda = Agenda::new(&self.state);
    }

    /// Applies the entry that took the original from `before` to `after`, and compares the two.
    pub(super) fn follow(
        &mut self,
        before: &State,
        after: &State,
        mut entry: Entry,
        outcome: &Outcome,
    ) -> Checked {
        if let Command::Revert { job, to, .. } = &mut entry.command {
            // A job that was collected and run again counts its versions from 0.
            to.0 += version(&self.state, job).0.saturating_sub(version(before, job).0);
        }
        // A request that names what was collected is refused, and the user knows that it did nothing.
        if outcome.is_err() || matches!(entry.command, Command::Collect(_)) {
            self.state.advance(after.index());
        } else {
            let mut changes = Changes::default();
            self.state.apply(after.index(), entry, &mut changes).ok();
            self.agenda.note(&changes);
        }
        if live(after).eq(live(&self.state)) { Ok(()) } else { Err(Failure::CollectionChangedADecision) }
    }
}

fn version(state: &State, job: &JobName) -> Version {
    state.job_named(job).map(|job| job.current.version).unwrap_or_default()
}

fn live(state: &State) -> impl Iterator<Item = impl PartialEq> {
    let essence = |it: &'_ Allocation| (it.node, it.placement.clone(), it.desired(), state.spec(it.spec));
    state.allocations("").filter(|allocation| !allocation.has_ended()).map(essence)
}
