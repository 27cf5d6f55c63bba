//! Every change to a live allocation passes through [`Transaction::store`], which derives all that
//! follows from it: room, seat, totals, services and the agent's wake-up. No command can forget one.

use std::sync::Arc;

use drover_jobspec::runtime::{AllocId, Health, Progress, Report};

use super::Transaction;
use crate::{
    Allocation, Judgement, NodeReports, Observed, Outcome, Refusal, Role, Seat, Stamp, Status, StopCause,
    StopOrder, Trigger, Urgency, Vacancy,
};

impl Transaction<'_> {
    pub(super) fn stop_by_operator(&mut self, id: AllocId, urgency: Urgency) -> Outcome {
        let job = self.state.allocation(id).ok_or(Refusal::UnknownAllocation(id))?.spec.job;
        self.order_stop(id, StopCause::Operator, urgency);
        self.decide(job);
        let evaluation = self.request_evaluation(job, Trigger::AllocationStopped);
        Ok(self.receipt(job, evaluation))
    }

    /// A second order keeps the first one's cause, and can only make it more urgent.
    pub(super) fn order_stop(&mut self, id: AllocId, cause: StopCause, urgency: Urgency) {
        let at = self.now.at;
        self.edit_allocation(id, |allocation| {
            let order = allocation.stop.get_or_insert(StopOrder { cause, urgency, at });
            order.urgency = order.urgency.max(urgency);
        });
    }

    pub(super) fn take_reports(&mut self, NodeReports { node, reports }: NodeReports) {
        let now = self.now;
        for report in reports {
            self.edit_allocation(report.id, |allocation| {
                let is_newer =
                    allocation.observed.as_ref().is_none_or(|seen| seen.sequence < report.sequence);
                if allocation.node == node && is_newer {
                    observe(allocation, report, now);
                }
            });
        }
    }

    /// Does nothing to one that has ended: that is final.
    pub(super) fn edit_allocation(&mut self, id: AllocId, edit: impl FnOnce(&mut Allocation)) {
        let Some(before) = self.state.allocations.get(&id).filter(|found| !found.has_ended()).cloned() else {
            return;
        };
        let mut after = Allocation::clone(&before);
        edit(&mut after);
        if after != *before {
            self.store(Some(&before), after);
        }
    }

    pub(super) fn store(&mut self, before: Option<&Allocation>, mut after: Allocation) {
        after.modified = self.now;
        if before.is_none_or(|before| before.assignment() != after.assignment()) {
            after.assignment_index = self.now.index;
            self.wake_agent(after.node);
        }
        if before.is_none() {
            self.state.hosting.add(&after);
        }
        self.tally(before, &after);
        self.count_in_deployment(before, &after);
        if after.has_ended() {
            after.ended = Some(self.now);
            self.state.hosting.release(&after);
            self.changes.room_freed = true;
            self.vacate(&after);
        }
        self.state.relist(&after);
        self.state.allocations.insert(after.id(), Arc::new(after));
        self.state.header.tables.allocations = self.now.index;
    }

    fn tally(&mut self, before: Option<&Allocation>, after: &Allocation) {
        let Some(job) = self.job_mut(after.spec.job) else { return };
        if before.is_none() {
            job.allocations.insert(after.id());
        }
        let Some(group) = job.groups.get_mut(&after.placement.group) else { return };
        if let Some(before) = before {
            *group.tally.of(before.status) = group.tally.of(before.status).saturating_sub(1);
        }
        *group.tally.of(after.status) = group.tally.of(after.status).saturating_add(1);
    }

    /// Leaves on the seat all that its next placement needs to know.
    fn vacate(&mut self, ended: &Allocation) {
        self.changes.jobs.insert(ended.spec.job);
        let now = self.now;
        let Some(job) = self.job_mut(ended.spec.job) else { return };
        job.history.insert((now.index, ended.id()));
        let on_trial = job.active_deployment().is_some_and(|deployment| ended.is_on_trial_in(deployment.id));
        let Some(group) = job.groups.get_mut(&ended.placement.group) else { return };
        group.edit_slot(ended.placement.slot, |slot| {
            let (role, is_refilled) = if slot.main.holder() == Some(ended.id()) {
                (Role::Main, slot.version.is_some())
            } else {
                (Role::Canary, on_trial && ended.is_canary())
            };
            let is_same_version = role == Role::Canary || slot.version == Some(ended.spec.version);
            let vacancy = Vacancy {
                allocation: ended.id(),
                node: ended.node,
                failed_at: ended.stop.is_none().then_some(now.at),
                attempts: if is_same_version { ended.attempts.clone() } else { Vec::new() },
            };
            *slot.seat_mut(role) = if is_refilled { Seat::Vacated(Arc::new(vacancy)) } else { Seat::Empty };
        });
    }
}

fn observe(allocation: &mut Allocation, report: Report, now: Stamp) {
    let Report { id: _, sequence, progress, tasks, passing, verdict, overdue } = report;
    allocation.observed = Some(Arc::new(Observed { sequence, tasks, passing, overdue }));
    allocation.status = match progress {
        Progress::Pending => Status::Pending,
        Progress::Running => Status::Running,
        Progress::Complete => Status::Complete,
        Progress::Failed => Status::Failed,
    };
    let quit_unasked = allocation.has_ended() && allocation.stop.is_none();
    if let Some(trial) = allocation.trial.as_mut().filter(|trial| trial.judgement.is_none()) {
        let verdict = verdict.filter(|verdict| verdict.deployment == trial.deployment);
        let health =
            if quit_unasked { Some(Health::Unhealthy) } else { verdict.map(|verdict| verdict.health) };
        trial.judgement = health.map(|health| Judgement { health, stamp: now });
    }
}
