use std::{collections::BTreeMap, time::Duration};

use drover_jobspec::runtime::{AllocId, DeploymentId, Index, SpecKey, Timestamp, Version};
use serde::{Deserialize, Serialize};

use super::Stamp;

/// The rollout of one version of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deployment {
    pub id: DeploymentId,
    pub spec: SpecKey,
    pub spec_index: Index,
    pub status: DeploymentStatus,
    pub groups: BTreeMap<String, GroupRollout>,
    pub created: Stamp,
    pub modified: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeploymentStatus {
    Running,
    Paused,
    Successful,
    Failed { cause: FailureCause, reverted_to: Option<Version> },
    Cancelled(Cancellation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureCause {
    UnhealthyAllocation,
    ProgressDeadline,
    Operator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cancellation {
    NewerVersion,
    JobStopped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupRollout {
    pub desired_total: u32,
    /// Zero if nothing that runs has to be replaced.
    pub desired_canaries: u32,
    pub auto_promote: bool,
    pub auto_revert: bool,
    /// Zero fails the deployment at the first unhealthy allocation instead.
    pub progress_deadline: Duration,

    pub promoted: bool,
    /// The newest canary of each slot.
    pub canaries: BTreeMap<u32, AllocId>,
    pub placed: u32,
    /// Those that are healthy and still wanted.
    pub healthy: u32,
    pub unhealthy: u32,
    /// Set only while the group has work to do, so waiting for an operator uses up no deadline.
    pub progress_by: Option<Timestamp>,
}

impl Deployment {
    pub fn is_active(&self) -> bool {
        matches!(self.status, DeploymentStatus::Running | DeploymentStatus::Paused)
    }

    /// When it fails, unless another allocation turns healthy first.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.groups.values().filter_map(|group| group.progress_by).min()
    }
}

impl GroupRollout {
    pub fn needs_promotion(&self) -> bool {
        self.desired_canaries > 0 && !self.promoted
    }

    /// Whether all that may run at this stage is healthy.
    pub fn is_satisfied(&self) -> bool {
        self.healthy >= if self.needs_promotion() { self.desired_canaries } else { self.desired_total }
    }
}
