//! Taking a node out of service, and back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DrainStatus, Eligibility, Time};

/// `PUT /v1/node/:id/drain`
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct DrainRequest {
    /// `None` cancels the drain.
    pub drain_spec: Option<DrainSpec>,
    pub mark_eligible: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct DrainSpec {
    /// In nanoseconds. Zero is no deadline, and less than zero is at once.
    pub deadline: i64,
    pub ignore_system_jobs: bool,
}

/// A drain in progress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct DrainStrategy {
    #[serde(flatten)]
    pub spec: DrainSpec,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub force_deadline: Option<Time>,
    pub started_at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct LastDrain {
    pub status: DrainStatus,
    pub started_at: Time,
    pub updated_at: Time,
    pub meta: BTreeMap<String, String>,
}

/// `PUT /v1/node/:id/eligibility`
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct EligibilityRequest {
    pub eligibility: Eligibility,
}
