//! The same history without garbage collection. It must run exactly the same allocations.

use drover_jobspec::runtime::{Timestamp, Version};
use drover_scheduler::Agenda;
use drover_state::{Allocation, Changes, Command, Entry, Garbage, JobName, Outcome, State};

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
        let forgotten = match &mut entry.command {
            // A job that was collected and run again counts its versions from 0.
            Command::Revert { job, to, .. } => {
                to.0 += version(&self.state, job).0.saturating_sub(version(before, job).0);
                None
            }
            // Forgetting a finished job, or a node, is the point of collecting it: if it comes again, it is new.
            Command::Submit { job, .. } if before.job_named(&JobName::of(job)).is_none() => {
                let finished = self.state.job_named(&JobName::of(job)).filter(|job| job.finished.is_some());
                finished.map(|job| Garbage::Job(job.incarnation))
            }
            Command::RegisterNode { id, .. } => before.node(*id).is_none().then_some(Garbage::Node(*id)),
            _ => None,
        };
        if let Some(forgotten) =
            forgotten.filter(|_| outcome.as_ref().is_ok_and(|it| it.index == after.index()))
        {
            let collect = Entry { command: Command::Collect(vec![forgotten]), ..entry };
            self.state.apply(after.index(), collect, &mut Changes::default()).ok();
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
    let essence = |it: &'_ Allocation| {
        (it.node, it.placement.clone(), it.desired(), state.group_spec(it).map(|(_, group)| group))
    };
    state.allocations("").filter(|allocation| !allocation.has_ended()).map(essence)
}
