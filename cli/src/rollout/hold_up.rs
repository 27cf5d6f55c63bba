//! Why a rollout may sit for minutes without ending, and the way out.

use drover_jobspec::runtime::Timestamp;
use drover_proto::api::{Deployment, DeploymentStatus};

use crate::{
    client::{JobName, Target},
    terminal::{Line, Tone, words::roughly},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HoldUp {
    Paused,
    /// It fails only at its progress deadline, since a replacement may yet turn healthy.
    Unhealthy,
}

impl HoldUp {
    pub(super) fn of(rollout: &Deployment) -> Option<Self> {
        let has_unhealthy = rollout.task_groups.values().any(|group| group.unhealthy_allocs > 0);
        match rollout.status {
            DeploymentStatus::Paused => Some(Self::Paused),
            DeploymentStatus::Running if has_unhealthy => Some(Self::Unhealthy),
            _ => None,
        }
    }

    pub(super) fn line(self, rollout: &Deployment, target: &Target, job: &JobName, now: Timestamp) -> Line {
        let deadline = rollout.task_groups.values().filter_map(|group| group.require_progress_by).min();
        let when = deadline
            .map_or_else(|| "at its deadline".to_owned(), |at| format!("in {}", roughly(at.0.since(now))));
        let (what, purpose, verb) = match self {
            Self::Paused => ("The rollout is paused.".to_owned(), " To go on: ", "resume"),
            Self::Unhealthy => {
                (format!("Without progress, the rollout fails {when}."), " To fail it now: ", "fail")
            }
        };
        Line::new(Tone::Warning, what)
            .then(purpose)
            .and(Tone::Command, target.command_for(&["deployment", verb], job))
    }
}
