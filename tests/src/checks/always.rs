//! The first promise, and what an agent must never do.

use std::collections::BTreeSet;

use drover_agent::reconciler::Action;
use drover_jobspec::runtime::{AllocId, Progress, SpecKey};
use drover_proto::record;
use drover_state::{Allocation, Gate, JobRecord, Outcome, Record, Slot, SlotId, State, Status, StopCause};

use super::{Checked, Failure, ensure, placement};
use crate::model::Machine;

#[derive(Default)]
pub(crate) struct Judge {
    /// Remembered here, since the allocations that finished them may be collected.
    finished: BTreeSet<(SpecKey, String, SlotId)>,
}

impl Judge {
    /// Judges one log entry by the states on either side of it.
    pub(crate) fn entry(&mut self, before: &State, after: &State, outcome: &Outcome) -> Checked {
        after.check_invariants()?;
        ensure(outcome.is_ok() || before.tables() == after.tables(), || Failure::RefusalLeftATrace)?;
        for node in after.nodes() {
            let room = node.fingerprint.capacity.minus(node.fingerprint.reserved);
            ensure(room.holds(after.usage(node.id).room), || Failure::Overcommitted(node.id))?;
        }
        for job in after.jobs().filter(|job| job.activity.index == after.index()) {
            for allocation in after.allocations_of(job).filter(|it| it.modified.index == after.index()) {
                change(before, after, job, allocation)?;
                placement::check(before, after, allocation)?;
                let slot = (allocation.spec, allocation.placement.group.clone(), allocation.slot);
                let is_new = allocation.created.index == after.index();
                ensure(!(is_new && self.finished.contains(&slot)), || {
                    Failure::FinishedSlotRuns(allocation.id())
                })?;
                if job.spec().is_finite()
                    && allocation.status == Status::Complete
                    && allocation.stop.is_none()
                {
                    self.finished.insert(slot);
                }
            }
        }
        Ok(())
    }
}

fn change(before: &State, after: &State, job: &JobRecord, now: &Allocation) -> Checked {
    let (id, was) = (now.id(), before.allocation(now.id()));
    let is_forward =
        |was: &Allocation| was.desired() <= now.desired() && (!was.has_ended() || was.status == now.status);
    ensure(was.is_none_or(is_forward), || Failure::Revived(id))?;

    let Some((_, group)) = job.group_spec(now.spec.version, &now.placement.group) else { return Ok(()) };
    if now.is_wanted() {
        let rollout = job.active_deployment().and_then(|deployment| deployment.groups.get(&group.name));
        let is_unpromoted =
            now.spec == job.spec_key() && rollout.is_some_and(|it| it.desired_canaries > 0 && !it.promoted);
        ensure(!is_unpromoted || now.is_canary(), || Failure::VersionLeaked(id))?;
    }
    if was.is_none() {
        let failed_at = now.previous.and_then(|id| before.allocation(id)?.ended);
        let attempt = now.attempts.last().filter(|attempt| attempt.at == now.created.at);
        let waited = attempt.zip(failed_at).is_none_or(|(attempt, failed)| {
            attempt.at.since(failed.at) >= group.reschedule_policy.delay.to_std()
        });
        // The limit's interval is longer than any history here.
        let policy = &group.reschedule_policy;
        let is_allowed =
            attempt.is_none() || policy.unlimited || now.attempts.len() <= policy.attempts() as usize;
        ensure(waited && is_allowed, || Failure::RescheduledWrongly(id))?;
    }
    let is_rolled = |it: &Allocation| it.stop.is_some_and(|order| order.cause == StopCause::Replaced);
    if is_rolled(now) && was.is_some_and(|was| !is_rolled(was)) {
        ensure(is_within_max_parallel(before, after, job, now), || Failure::TooParallel(id))?;
    }
    Ok(())
}

/// Only so many slots may be at the new version and unproven when one more is taken down.
fn is_within_max_parallel(before: &State, after: &State, job: &JobRecord, replaced: &Allocation) -> bool {
    let (name, was) = (&replaced.placement.group, before.job(job.incarnation));
    let Some((deployment, was)) =
        job.active_deployment().zip(was).filter(|_| job.gate(name) == Gate::Rolling)
    else {
        return true;
    };
    // A promotion stops what the canaries have already proved that they can replace.
    let is_promotion = was.gate(name) != Gate::Rolling;
    let is_well = |state: &State, slot: &Slot| {
        slot.main.holder().and_then(|id| state.allocation(id)).is_some_and(|it| it.proves(deployment.id))
    };
    let slots = || job.groups.get(name).into_iter().flat_map(|group| group.slots.iter());
    let unproven =
        slots().filter(|(_, slot)| slot.version == Some(job.current.version) && !is_well(after, slot));
    // One that failed while the plan was on its way was proven when the scheduler looked.
    let counted = unproven.filter(|(_, slot)| slot.main.holder().is_some()).count();
    is_promotion || counted <= job.spec().group(name).map_or(0, |group| group.update.max_parallel()) as usize
}

/// Through the bytes of a snapshot and back. All that is derived must come out the same.
pub(crate) fn through_snapshot(state: &State) -> Checked<State> {
    let copy = |record: Record| record::decode::<Record>(&record::encode(&record).ok()?).ok();
    let restored = State::restore(state.records().filter_map(copy));
    ensure(restored == *state, || Failure::SnapshotDiffers)?;
    Ok(restored)
}

/// Judges what an agent is about to do, against its host and what the servers truly want.
pub(crate) fn action(machine: &Machine, action: &Action, truth: &State) -> Checked {
    let is_still = |id: &AllocId| {
        let runs = machine.host.allocations.get(id).into_iter().flat_map(|tasks| tasks.values());
        ensure(!runs.into_iter().any(|run| run.is_alive()), || Failure::EndedWhileAlive(*id))
    };
    match action {
        Action::Launch { subject, task, .. } => {
            let id = subject.placement.id;
            let runs = machine.host.run(id, task).is_some_and(|run| run.is_alive());
            ensure(!runs, || Failure::RunsTwice(id, task.clone()))?;
            ensure(!machine.finished.contains(&id), || Failure::FinishedRestarts(id))
        }
        Action::Signal { id, task, .. } | Action::Kill { id, task } => {
            let is_well = machine.host.run(*id, task).is_some_and(|run| run.main && run.supervisor);
            // With several tasks, one may be stopped for another's failure; and a group may ask to be
            // stopped when the servers are out of reach.
            let is_alone = |it: &Allocation| {
                truth
                    .spec(it.spec)
                    .and_then(|job| job.group(&it.placement.group))
                    .is_some_and(|it| it.tasks.len() == 1)
                    && !machine.stops_when_cut_off(*id)
            };
            let is_wanted = truth
                .allocation(*id)
                .is_some_and(|it| it.is_wanted() && it.node == machine.node && is_alone(it));
            ensure(!(is_well && is_wanted), || Failure::WantedTaskStopped(*id))
        }
        Action::Remove { id } => is_still(id),
        Action::Report(reports) => (reports.iter())
            .filter(|report| matches!(report.progress, Progress::Complete | Progress::Failed))
            .try_for_each(|report| is_still(&report.id)),
        Action::Save(_)
        | Action::Tend { .. }
        | Action::Prefetch { .. }
        | Action::Dismantle { .. }
        | Action::Release { .. }
        | Action::Probe { .. } => Ok(()),
    }
}
