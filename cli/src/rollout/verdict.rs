//! Decides whether a change to a job has run its course, and how.

use drover_proto::api::{Allocation, DeploymentStatus, EvalStatus, Evaluation};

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
    let is_failing = |allocation: &Allocation| match Phase::of(allocation) {
        Phase::Failed => allocation.next_allocation.is_empty() || allocation.create_index > since,
        phase => matches!(phase, Phase::Restarting | Phase::Unhealthy),
    };
    if job.task_groups.iter().all(is_full) {
        Some(Verdict::Running)
    } else {
        current().any(is_failing).then_some(Verdict::TaskFailed)
    }
}

#[cfg(test)]
mod tests;
