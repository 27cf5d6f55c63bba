//! Scaling and restarting a job's groups. A [`RegisterResponse`](super::RegisterResponse) answers both.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// `PUT /v1/job/:id/scale`
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ScaleRequest {
    pub count: u32,
    pub target: ScaleTarget,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ScaleTarget {
    pub group: String,
}

/// `GET /v1/job/:id/scale`
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ScaleStatus {
    #[serde(rename = "JobID")]
    pub job_id: String,
    pub namespace: String,
    pub job_create_index: u64,
    pub job_modify_index: u64,
    pub job_stopped: bool,
    pub task_groups: BTreeMap<String, GroupScale>,
}

/// All but `desired` count the allocations that are meant to run and haven't ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct GroupScale {
    pub desired: u32,
    pub placed: u32,
    pub running: u32,
    pub healthy: u32,
    pub unhealthy: u32,
}

/// Drover's own: `PUT /v1/job/:id/restart`
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct RestartRequest {
    /// Empty for all.
    pub groups: Vec<String>,
}
