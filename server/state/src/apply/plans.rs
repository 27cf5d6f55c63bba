//! Carries out the scheduler's plans, checking each intent against what has happened since.

use std::sync::Arc;

use drover_jobspec::runtime::{AllocId, EvalId, Incarnation, Index, Placement, SpecKey, Version};

use super::Transaction;
use crate::{
    Allocation, FailureCause, Findings, Intent, JobRecord, Placing, Plan, Role, Seat, Slot, SlotId,
    SlotIntent, Status, StopCause, Trial, Urgency,
};

/// One slot of one job, and what the plan for it saw.
#[derive(Clone, Copy)]
struct Step<'a> {
    job: Incarnation,
    group: &'a str,
    slot: SlotId,
    seen: Index,
    evaluation: Option<EvalId>,
}

impl Transaction<'_> {
    pub(super) fn carry_out(&mut self, plan: Plan) {
        let Plan { job, basis, seen, launch, intents, findings } = plan;
        // Whatever comes of the plan, another pass sees what is left to do.
        self.changes.jobs.insert(job);
        let record = self.state.job(job).filter(|job| job.basis == basis);
        self.changes.plan_dropped |=
            !intents.is_empty() && record.is_none_or(|it| it.is_overdue(self.now.at));
        let Some(record) = record else { return };
        // Time passes only for the scheduler, so that no unrelated entry, such as a collection, decides.
        if record.is_overdue(self.now.at) {
            return self.fail_deployment(job, FailureCause::ProgressDeadline);
        }
        self.decide(job);
        launch.into_iter().for_each(|due| self.launch_on_schedule(job, due));

        let evaluation = self.evaluation_served(job, seen);
        let mut all_held = true;
        for (group, intents) in intents {
            for SlotIntent { slot, intent } in intents {
                all_held &=
                    self.follow(Step { job, group: &group, slot, seen, evaluation }, intent).is_some();
            }
        }
        self.changes.plan_dropped |= !all_held;
        if let Some(Findings { unplaced, is_finished }) = findings.filter(|_| all_held) {
            self.record_unplaced(job, unplaced);
            self.complete_evaluations(job, seen);
            let now = self.now;
            if let Some(job) = self.job_mut(job).filter(|job| is_finished && job.live_count() == 0) {
                job.finished.get_or_insert(now);
            }
        }
    }

    /// `None` if the intent no longer holds.
    fn follow(&mut self, step: Step, intent: Intent) -> Option<()> {
        match intent {
            Intent::Place(placing) => {
                let role = placing.role;
                let allocation = self.draft(step, placing)?;
                self.seat(step, role, allocation)?;
            }
            Intent::Update { holder } => {
                let job = self.advance(step, holder)?;
                let (spec, trial) = (job.spec_key(), trial(job, step.group, job.current.version, Role::Main));
                self.edit_allocation(holder, |allocation| {
                    (allocation.spec, allocation.trial, allocation.successor) = (spec, trial, None);
                    allocation.evaluation = step.evaluation.or(allocation.evaluation);
                });
            }
            Intent::Forewarn { holder } => {
                let successor = self.state.successor(self.state.allocation(holder)?)?;
                self.edit_allocation(holder, |allocation| allocation.successor = Some(Arc::new(successor)));
            }
            Intent::Replace { holder } => {
                self.advance(step, holder)?;
                self.order_stop(holder, StopCause::Replaced, Urgency::Graceful);
            }
            Intent::Migrate { holder } => {
                self.state.node(self.state.allocation(holder)?.node)?.active_drain()?;
                if matches!(step.slot, SlotId::Node(_)) {
                    self.edit_slot(step, Slot::close)?;
                }
                self.order_stop(holder, StopCause::Drained, Urgency::Graceful);
            }
            Intent::Close => {
                let slot = self.state.job(step.job)?.slot(step.group, step.slot)?.clone();
                // It may have finished meanwhile, which is not to be forgotten.
                (slot.main != Seat::Finished
                    || slot.version != Some(self.state.job(step.job)?.current.version))
                .then_some(())?;
                self.edit_slot(step, Slot::close)?;
                slot.holders().for_each(|id| self.order_stop(id, StopCause::NotNeeded, Urgency::Graceful));
            }
            Intent::GiveUp { absentee } => {
                self.state.allocation(absentee).filter(|absentee| absentee.status == Status::Unknown)?;
                self.lose(absentee);
            }
            Intent::Preempt { victim } => {
                self.state.allocation(victim).filter(|victim| victim.is_wanted())?;
                self.order_stop(victim, StopCause::Preempted { by: step.job }, Urgency::Graceful);
            }
        }
        Some(())
    }

    /// Moves a slot to the current version, if `holder` still serves it.
    fn advance(&mut self, step: Step, holder: AllocId) -> Option<&JobRecord> {
        self.state.allocation(holder).filter(|holder| holder.is_present())?;
        let job = self.state.job(step.job)?;
        let version =
            (job.slot(step.group, step.slot)?.main == Seat::Held(holder)).then_some(job.current.version)?;
        self.edit_slot(step, |slot| slot.version = Some(version))?;
        self.state.job(step.job)
    }

    /// The allocation that a placement would make, if its seat is free and its node can take it.
    fn draft(
        &mut self,
        step: Step,
        Placing { role, version, node, ports, score }: Placing,
    ) -> Option<Allocation> {
        let job = self.state.job(step.job)?;
        let slot = job.slot(step.group, step.slot).cloned().unwrap_or_default();
        // A new version starts with a clean record.
        let is_same_version = role == Role::Canary || slot.version == Some(version);
        let seat = slot.seat(role);
        (seat.holder().is_none() && !(is_same_version && *seat == Seat::Finished)).then_some(())?;

        // A node that is as the scheduler saw it still meets the job's constraints.
        let node =
            self.state.node(node).filter(|node| node.is_ready() && node.modified.index <= step.seen)?;
        let (_, group) = job.group_spec(version, step.group)?;
        let (room, sockets) = (group.room(), ports.iter().map(|port| (port.address, port.value)));
        self.state.usage(node.id).admits(node.fingerprint.allocatable(), room, sockets).ok()?;

        let vacancy = seat.vacancy();
        let record = vacancy.filter(|_| is_same_version);
        let disk = vacancy.filter(|vacancy| vacancy.node == node.id && group.ephemeral_disk.is_sticky());
        Some(Allocation {
            placement: Placement {
                id: self.mint.id(),
                group: step.group.to_owned(),
                slot: step.slot.number(),
                address: node.fingerprint.address,
                ports,
                inherits: disk.map(|vacancy| vacancy.allocation).filter(|id| slot.away != Some(*id)),
            },
            slot: step.slot,
            spec: SpecKey { job: step.job, version },
            node: node.id,
            node_name: node.fingerprint.name.clone(),
            room,
            score,
            evaluation: step.evaluation,
            previous: vacancy.map(|vacancy| vacancy.allocation),
            next: None,
            attempts: record
                .map(|it| it.attempts_after(self.now.at, &group.reschedule_policy))
                .unwrap_or_default(),
            stop: None,
            successor: None,
            trial: trial(job, step.group, version, role),
            status: Status::Pending,
            observed: None,
            well_since: None,
            silent_since: None,
            created: self.now,
            modified: self.now,
            ended: None,
            assignment_index: self.now.index,
        })
    }

    fn seat(&mut self, step: Step, role: Role, allocation: Allocation) -> Option<()> {
        self.edit_slot(step, |slot| match role {
            Role::Main => {
                (slot.main, slot.version) = (Seat::Held(allocation.id()), Some(allocation.spec.version))
            }
            Role::Canary => slot.second = Seat::Held(allocation.id()),
        })?;
        if let Some(previous) = allocation.previous.and_then(|id| self.state.allocations.get_mut(&id)) {
            let previous = Arc::make_mut(previous);
            (previous.next, previous.modified) = (Some(allocation.id()), self.now);
        }
        self.store(None, allocation);
        Some(())
    }

    fn edit_slot(&mut self, step: Step, edit: impl FnOnce(&mut Slot)) -> Option<()> {
        self.job_mut(step.job)?.groups.get_mut(step.group)?.edit_slot(step.slot, edit);
        Some(())
    }
}

/// An allocation is on trial if the active deployment is rolling out its version and group.
fn trial(job: &JobRecord, group: &str, version: Version, role: Role) -> Option<Trial> {
    let deployment =
        job.active_deployment().filter(|it| it.spec.version == version && it.groups.contains_key(group))?;
    Some(Trial { deployment: deployment.id, canary: role == Role::Canary, judgement: None })
}
