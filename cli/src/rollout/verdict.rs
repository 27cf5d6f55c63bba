//! Decides whether a change to a job has run its course, and how.

use drover_proto::api::{Allocation, DeploymentStatus, EvalStatus, Evaluation, JobStatus};

use super::view::View;
use crate::{
    client::{DeclaredGroup, DeclaredJob},
    describe::{
        allocation::{Phase, is_stopping},
        deployment::awaits_promotion,
        placement::unplaced,
    },
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Running,
    /// It runs nothing until it is launched or dispatched.
    Registered,
    /// A batch or sysbatch job has done all its work.
    Finished,
    AwaitsPromotion,
    Unplaced,
    /// A task failed, with no deployment to judge it.
    TaskFailed,
    Failed {
        version: u64,
        cause: String,
    },
    /// It failed, and the log entry at `index` put an earlier version back.
    Reverting {
        version: u64,
        cause: String,
        index: u64,
    },
    Superseded,
    Stopped,
}

/// Judges the job as it stood at the log entry `since`. `None` means that it is too early to say.
pub(super) fn judge(view: &View, since: u64) -> Option<Verdict> {
    let Some(job) = view.job().filter(|job| !job.standing.stop) else { return Some(Verdict::Stopped) };
    if job.standing.job_modify_index > since {
        return Some(overtaken(view, job, since));
    }
    if job.is_parent() {
        return Some(Verdict::Registered);
    }
    if view.evaluations.value.iter().any(|evaluation| awaits_scheduler(evaluation, since)) {
        return None;
    }
    // What is stopping still runs, and may hold the very room that is missing.
    let settled = !view.allocations.value.iter().any(is_stopping);
    match view.deployment() {
        Some(failed) if matches!(failed.status, DeploymentStatus::Failed | DeploymentStatus::Cancelled) => {
            Some(Verdict::Failed { version: failed.job_version, cause: failed.status_description.clone() })
        }
        _ if !settled => None,
        _ if unplaced(&view.evaluations.value).is_some() => Some(Verdict::Unplaced),
        Some(active) if !active.status.has_ended() => {
            awaits_promotion(active).then_some(Verdict::AwaitsPromotion)
        }
        // A success may be old, and says nothing of the groups that don't roll.
        Some(_) | None if job.is_finite() || job.is_per_node() => by_slots(view, job, since),
        Some(_) | None => by_allocations(job, &view.allocations.value, since),
    }
}

fn awaits_scheduler(evaluation: &Evaluation, since: u64) -> bool {
    let is_deferred = evaluation.wait_until.is_some_and(|time| time.0.0 > 0);
    evaluation.status == EvalStatus::Pending && evaluation.create_index <= since && !is_deferred
}

/// The job has changed since: by its own rollback, or by someone else's hand.
fn overtaken(view: &View, job: &DeclaredJob, since: u64) -> Verdict {
    let index = job.standing.job_modify_index;
    let rolled_back = view.deployments.value.iter().find(|deployment| {
        deployment.status == DeploymentStatus::Failed
            && deployment.job_spec_modify_index <= since
            && deployment.modify_index == index
    });
    rolled_back.map_or(Verdict::Superseded, |failed| Verdict::Reverting {
        version: failed.job_version,
        cause: failed.status_description.clone(),
        index,
    })
}

fn by_allocations(job: &DeclaredJob, allocations: &[Allocation], since: u64) -> Option<Verdict> {
    let current = || allocations.iter().filter(|allocation| allocation.job_version == job.standing.version);
    let is_up = |allocation: &&Allocation| {
        matches!(Phase::of(allocation), Phase::Running | Phase::Healthy | Phase::Finished)
    };
    let is_full = |group: &DeclaredGroup| {
        let up = current().filter(|allocation| allocation.task_group == group.name).filter(is_up);
        up.count() as u64 >= group.count
    };
    if job.task_groups.iter().all(is_full) {
        Some(Verdict::Running)
    } else {
        current().any(|allocation| is_failing(allocation, since)).then_some(Verdict::TaskFailed)
    }
}

/// Counting won't do here: the nodes decide how many there are, and finished ones may be collected.
fn by_slots(view: &View, job: &DeclaredJob, since: u64) -> Option<Verdict> {
    // The job's count of unfilled slots must not be newer than the allocations that filled them.
    if view.job.as_ref().is_some_and(|job| job.index > view.allocations.index) {
        return None;
    }
    let current = || view.allocations.value.iter().filter(|it| it.job_version == job.standing.version);
    let is_unproven =
        |it: &Allocation| matches!(Phase::of(it), Phase::Starting | Phase::Restarting | Phase::Unhealthy);
    let has_ended = job.standing.status == JobStatus::Dead;
    if job.standing.unfilled.unwrap_or(0) == 0 && !current().any(is_unproven) {
        Some(if has_ended { Verdict::Finished } else { Verdict::Running })
    } else {
        (has_ended || current().any(|allocation| is_failing(allocation, since)))
            .then_some(Verdict::TaskFailed)
    }
}

fn is_failing(allocation: &Allocation, since: u64) -> bool {
    match Phase::of(allocation) {
        Phase::Failed => allocation.next_allocation.is_empty() || allocation.create_index > since,
        phase => matches!(phase, Phase::Restarting | Phase::Unhealthy),
    }
}

#[cfg(test)]
mod tests;
