//! Drover's own: why a job isn't where it should be, in the scheduler's words.

use serde::{Deserialize, Serialize};

use super::{JobStatus, Topic};

/// `GET /v1/job/:id/why`
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Why {
    #[serde(rename = "JobID")]
    pub job_id: String,
    pub namespace: String,
    pub status: JobStatus,
    /// Empty if nothing is amiss.
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Reason {
    /// Empty if it concerns the whole job.
    pub group: String,
    pub topic: Topic,
    pub text: String,
}
