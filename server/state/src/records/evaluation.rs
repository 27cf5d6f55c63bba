use std::collections::BTreeMap;

use drover_jobspec::runtime::{DeploymentId, EvalId, Incarnation, Index};
use serde::{Deserialize, Serialize};

use super::Stamp;
use crate::Shortfall;

/// Tells a client what the scheduler made of a request. It drives nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    pub id: EvalId,
    pub job: Incarnation,
    pub spec_index: Index,
    pub trigger: Trigger,
    pub status: EvaluationStatus,
    pub deployment: Option<DeploymentId>,
    pub unplaced: BTreeMap<String, Shortfall>,
    /// The evaluation that stands for what this one couldn't place.
    pub blocked: Option<EvalId>,
    pub created: Stamp,
    pub modified: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trigger {
    JobSubmitted,
    JobStopped,
    AllocationStopped,
    DeploymentSteered,
    /// An operator asked for it.
    Forced,
    UnplacedWork,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EvaluationStatus {
    Pending,
    /// A job has one of these for exactly as long as it has unplaced work.
    Blocked,
    Complete,
}
