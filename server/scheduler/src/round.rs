//! One look at a batch of jobs, whose plans go into one log entry.

use std::collections::BTreeMap;

use drover_jobspec::runtime::{Index, Timestamp};
use drover_state::{Deployment, EvaluationStatus, JobRecord, Mint, Plan, State};

use crate::{group::GroupPass, ledger::Ledger};

pub(crate) struct Round<'a> {
    pub(crate) state: &'a State,
    pub(crate) now: Timestamp,
    pub(crate) ledger: Ledger<'a>,
    pub(crate) mint: Mint,
    /// How many more plans and intents the entry has room for.
    steps_left: usize,
}

impl<'a> Round<'a> {
    pub(crate) fn new(state: &'a State, now: Timestamp, seed: u128, max_steps: usize) -> Self {
        Self { state, now, ledger: Ledger::new(state), mint: Mint::new(seed), steps_left: max_steps }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.steps_left == 0
    }

    pub(crate) fn count_step(&mut self) {
        self.steps_left = self.steps_left.saturating_sub(1);
    }

    /// What `job` needs now, if anything, and when to look at it again if nothing changes.
    pub(crate) fn pass(&mut self, job: &'a JobRecord) -> (Option<Plan>, Option<Timestamp>) {
        let (mut intents, mut unplaced) = (BTreeMap::new(), BTreeMap::new());
        // Any plan makes `apply` look at the deadline, which may change everything else.
        let is_overdue = job.is_overdue(self.now);
        let mut wake = job.active_deployment().and_then(Deployment::deadline);

        for group in job.spec().task_groups.iter().filter(|_| !job.current.stopped && !is_overdue) {
            let Some(needs) = GroupPass::run(self, job, group) else { continue };
            if !needs.intents.is_empty() {
                intents.insert(group.name.clone(), needs.intents);
            }
            unplaced.extend(needs.shortfall.map(|shortfall| (group.name.clone(), shortfall)));
            wake = wake.into_iter().chain(needs.wake).min();
        }

        let is_awaited =
            job.evaluations.iter().any(|evaluation| evaluation.status == EvaluationStatus::Pending);
        if intents.is_empty() && unplaced == job.unplaced && !is_awaited && !is_overdue {
            return (None, wake);
        }
        // A pass that was cut short completes no evaluation, and leaves the last word on what fits.
        let (seen, unplaced) = if self.is_full() || is_overdue {
            (Index::default(), job.unplaced.clone())
        } else {
            (self.state.index(), unplaced)
        };
        self.count_step();
        (Some(Plan { job: job.incarnation, basis: job.basis, seen, intents, unplaced }), wake)
    }
}
