//! Applies one entry. A command checks all its preconditions before it changes anything, so a
//! refusal leaves no trace. Nothing here reads a clock or a setting, or panics.

mod absence;
mod allocations;
mod children;
mod deployments;
mod evaluations;
mod jobs;
mod namespaces;
mod nodes;
mod plans;
mod removal;
mod resizing;
mod steering;
mod variables;

use std::{collections::BTreeSet, sync::Arc};

use drover_jobspec::runtime::{EvalId, Incarnation, Index, NodeId};

use crate::{Changes, Command, Entry, JobReceipt, JobRecord, Mint, Outcome, Receipt, Stamp, State};

impl State {
    pub fn apply(&mut self, index: Index, entry: Entry, changes: &mut Changes) -> Outcome {
        let Entry { key, at, command } = entry;
        self.advance(index);
        self.receipts.expire(at);
        if let Some(outcome) = self.receipts.get(key) {
            return outcome.clone();
        }
        let keep_receipt = command.must_not_repeat();
        let mut transaction = Transaction {
            state: self,
            changes,
            now: Stamp { index, at },
            mint: Mint::new(key.0.as_u128() ^ u128::from(index.0)),
            touched: BTreeSet::new(),
            emptying: BTreeSet::new(),
        };
        let outcome = transaction.run(command);
        transaction.settle();
        if keep_receipt {
            self.receipts.insert(key, at, outcome.clone());
        }
        outcome
    }

    /// Passes over an entry that holds no command, such as a change of membership.
    pub fn advance(&mut self, index: Index) {
        self.header.index = index;
    }
}

/// One entry's hold on the state.
struct Transaction<'a> {
    state: &'a mut State,
    changes: &'a mut Changes,
    now: Stamp,
    mint: Mint,
    /// The jobs that have changed and are yet to be settled.
    touched: BTreeSet<Incarnation>,
    /// The nodes whose drain, if they have one, may be over.
    emptying: BTreeSet<NodeId>,
}

impl Transaction<'_> {
    fn run(&mut self, command: Command) -> Outcome {
        match command {
            Command::Found { cluster } => self.found(cluster),
            Command::EstablishAuthority(authority) => drop(self.state.authority.get_or_insert(authority)),
            Command::PutNamespace { name, description, meta } => self.put_namespace(name, description, meta),
            Command::DeleteNamespace { name } => self.delete_namespace(name)?,
            Command::SetVariable { name, items, check_index } => {
                self.set_variable(name, items, check_index)?
            }
            Command::Submit { job, check_index, preserve_counts } => {
                return self.submit(job, check_index, preserve_counts);
            }
            Command::Revert { job, to, check_version } => return self.revert(&job, to, check_version),
            Command::Stop { job, purge, urgency } => return self.stop_job(&job, purge, urgency),
            Command::Scale { job, group, count, check_index } => {
                return self.scale(&job, &group, count, check_index);
            }
            Command::Restart { job, groups } => return self.restart(&job, groups),
            Command::Dispatch { job, meta, payload, token, prefix } => {
                return self.dispatch(&job, &meta, payload, token, prefix);
            }
            Command::Launch { job } => return self.force_launch(&job),
            Command::Evaluate { job, retry_now } => return self.evaluate(&job, retry_now),
            Command::StopAllocation { id, urgency } => return self.stop_by_operator(id, urgency),
            Command::Steer { deployment, steering } => return self.steer(deployment, steering),
            Command::RegisterNode { id, fingerprint } => self.register_node(id, fingerprint),
            Command::MarkDown(silences) => silences.into_iter().for_each(|silence| self.mark_down(silence)),
            Command::PurgeNode { id } => self.purge_node(id)?,
            Command::SetEligibility { node, eligible } => self.set_eligibility(node, eligible)?,
            Command::Drain { node, request, make_eligible, meta } => {
                self.drain(node, request, make_eligible, meta)?
            }
            Command::Report(batches) => batches.into_iter().for_each(|batch| self.take_reports(batch)),
            Command::Schedule(plans) => plans.into_iter().for_each(|plan| self.carry_out(plan)),
            Command::Collect(garbage) => garbage.into_iter().for_each(|garbage| self.collect(garbage)),
        }
        Ok(Receipt { index: self.now.index, ..Receipt::default() })
    }

    /// Draws the consequences of the command for all that it changed, in the same entry.
    fn settle(&mut self) {
        // Newest first: a child can touch its parent, which is older, and never the other way round.
        while let Some(job) = self.touched.pop_last() {
            self.review_deployment(job);
            self.tidy(job);
            self.touched.remove(&job);
        }
        while let Some(node) = self.emptying.pop_first() {
            self.review_drain(node);
        }
    }

    fn job_mut(&mut self, incarnation: Incarnation) -> Option<&mut JobRecord> {
        let job = Arc::make_mut(self.state.jobs.get_mut(&incarnation)?);
        job.activity = self.now;
        self.state.header.tables.jobs = self.now.index;
        self.touched.insert(incarnation);
        Some(job)
    }

    /// Like `job_mut`, for a change that outdates every plan made before it.
    fn decide(&mut self, incarnation: Incarnation) -> Option<&mut JobRecord> {
        self.changes.jobs.insert(incarnation);
        let job = self.job_mut(incarnation)?;
        job.basis = job.basis.wrapping_add(1);
        Some(job)
    }

    fn receipt(&self, incarnation: Incarnation, evaluation: Option<EvalId>) -> Receipt {
        let job = self.state.job(incarnation).map(|job| JobReceipt {
            incarnation,
            version: job.current.version,
            spec_index: job.spec_index(),
        });
        Receipt { index: self.now.index, evaluation, job, child: None }
    }
}
