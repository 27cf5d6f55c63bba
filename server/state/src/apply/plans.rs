//! Carries out the scheduler's plans, checking each intent against what has happened since.

use std::sync::Arc;

use drover_jobspec::runtime::{AllocId, BoundPort, EvalId, Incarnation, NodeId, Placement, SpecKey, Version};

use super::Transaction;
use crate::{
    Allocation, FailureCause, Intent, JobRecord, Plan, Role, Seat, SlotIntent, Status, StopCause, Trial,
    Urgency,
};

/// One slot of one job.
#[derive(Clone, Copy)]
struct Position<'a> {
    job: Incarnation,
    group: &'a str,
    slot: u32,
}

impl Transaction<'_> {
    pub(super) fn carry_out(&mut self, plan: Plan) {
        let Plan { job, basis, seen, intents, unplaced } = plan;
        // Whatever comes of the plan, another pass sees what is left to do.
        self.changes.jobs.insert(job);
        if self.state.job(job).is_none_or(|job| job.basis != basis) {
            return;
        }
        // Time passes only for the scheduler, so that no unrelated entry, such as a collection, decides.
        if self.state.job(job).is_some_and(|job| job.is_overdue(self.now.at)) {
            return self.fail_deployment(job, FailureCause::ProgressDeadline);
        }
        self.decide(job);
        let evaluation = self.evaluation_served(job, seen);
        let mut is_whole = true;
        for (group, intents) in intents {
            for SlotIntent { slot, intent } in intents {
                is_whole &= self.follow(Position { job, group: &group, slot }, intent, evaluation).is_some();
            }
        }
        if is_whole {
            self.record_unplaced(job, unplaced);
            self.complete_evaluations(job, seen);
        }
    }

    /// `None` if the intent no longer holds.
    fn follow(&mut self, position: Position, intent: Intent, evaluation: Option<EvalId>) -> Option<()> {
        match intent {
            Intent::Place { role, version, node, ports } => {
                let allocation = self.draft(position, role, version, node, ports)?;
                self.seat(position, role, Allocation { evaluation, ..allocation })
            }
            Intent::Update { holder } => {
                let job = self.advance(position, holder)?;
                let (spec, trial) =
                    (job.spec_key(), trial(job, position.group, job.current.version, Role::Main));
                self.edit_allocation(holder, |allocation| {
                    (allocation.spec, allocation.trial) = (spec, trial);
                    allocation.evaluation = evaluation.or(allocation.evaluation);
                });
                Some(())
            }
            Intent::Replace { holder } => {
                self.advance(position, holder)?;
                self.order_stop(holder, StopCause::Replaced, Urgency::Graceful);
                Some(())
            }
        }
    }

    /// Moves a slot to the current version, if `holder` still serves it.
    fn advance(&mut self, position: Position, holder: AllocId) -> Option<&JobRecord> {
        self.state.allocation(holder).filter(|holder| holder.is_wanted())?;
        let job = self.job_mut(position.job)?;
        let slot = job.groups.get_mut(position.group)?.slots.get_mut(&position.slot)?;
        (slot.main.holder() == Some(holder)).then(|| slot.version = Some(job.current.version))?;
        Some(job)
    }

    /// The allocation that a placement would make, if its seat is free and its node can take it.
    fn draft(
        &mut self,
        position: Position,
        role: Role,
        version: Version,
        node: NodeId,
        ports: Vec<BoundPort>,
    ) -> Option<Allocation> {
        let job = self.state.job(position.job)?;
        let slot = job.slot(position.group, position.slot).cloned().unwrap_or_default();
        slot.seat(role).holder().is_none().then_some(())?;

        let (spec, group) = job.group_spec(version, position.group)?;
        let node = self.state.node(node).filter(|node| node.is_ready() && node.suits(spec, group).is_ok())?;
        let (room, numbers) = (group.room(), ports.iter().map(|port| port.value));
        self.state.usage(node.id).admits(node.fingerprint.capacity, room, numbers).ok()?;

        let vacancy = slot.seat(role).vacancy();
        // A new version starts with a clean record.
        let record = vacancy.filter(|_| role == Role::Canary || slot.version == Some(version));
        Some(Allocation {
            placement: Placement {
                id: self.mint.id(),
                group: position.group.to_owned(),
                slot: position.slot,
                address: node.fingerprint.address,
                ports,
                inherits: None,
            },
            spec: SpecKey { job: position.job, version },
            node: node.id,
            node_name: node.fingerprint.name.clone(),
            room,
            evaluation: None,
            previous: vacancy.map(|vacancy| vacancy.allocation),
            next: None,
            attempts: record
                .map(|it| it.attempts_after(self.now.at, &group.reschedule_policy))
                .unwrap_or_default(),
            stop: None,
            trial: trial(job, position.group, version, role),
            status: Status::Pending,
            observed: None,
            created: self.now,
            modified: self.now,
            ended: None,
            assignment_index: self.now.index,
        })
    }

    fn seat(&mut self, position: Position, role: Role, allocation: Allocation) -> Option<()> {
        self.job_mut(position.job)?.groups.get_mut(position.group)?.edit_slot(position.slot, |slot| {
            *slot.seat_mut(role) = Seat::Held(allocation.id());
            if role == Role::Main {
                slot.version = Some(allocation.spec.version);
            }
        });
        if let Some(previous) = allocation.previous.and_then(|id| self.state.allocations.get_mut(&id)) {
            let previous = Arc::make_mut(previous);
            (previous.next, previous.modified) = (Some(allocation.id()), self.now);
        }
        self.store(None, allocation);
        Some(())
    }
}

/// An allocation is on trial if the active deployment is rolling out its version and group.
fn trial(job: &JobRecord, group: &str, version: Version, role: Role) -> Option<Trial> {
    let deployment =
        job.active_deployment().filter(|it| it.spec.version == version && it.groups.contains_key(group))?;
    Some(Trial { deployment: deployment.id, canary: role == Role::Canary, judgement: None })
}
