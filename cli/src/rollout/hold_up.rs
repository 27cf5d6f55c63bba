//! What may keep a rollout for minutes without ending it, and the way out.

use drover_proto::api::{Deployment, DeploymentStatus};

use crate::{
    client::{JobName, Target},
    terminal::{Line, Tone},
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

    pub(super) fn way_out(self, target: &Target, job: &JobName) -> Line {
        let (purpose, verb) = match self {
            Self::Paused => ("To go on: ", "resume"),
            Self::Unhealthy => ("To fail the rollout now: ", "fail"),
        };
        Line::plain(purpose).and(Tone::Command, target.command_for(&["deployment", verb], job))
    }
}
