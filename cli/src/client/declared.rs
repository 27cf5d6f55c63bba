//! The little that commands need of a registered job. It reads any job, one that only Nomad can
//! run included.

use drover_jobspec::{Parameterized, Periodic};
use drover_proto::api::JobStanding;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct DeclaredJob {
    #[serde(flatten)]
    pub(crate) standing: JobStanding,
    #[serde(rename = "Type")]
    pub(crate) kind: String,
    pub(crate) periodic: Option<Periodic>,
    parameterized_job: Option<Parameterized>,
    pub(crate) task_groups: Vec<DeclaredGroup>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct DeclaredGroup {
    pub(crate) name: String,
    pub(crate) count: u64,
    pub(crate) update: DeclaredUpdate,
    /// In nanoseconds.
    pub(crate) shutdown_delay: u64,
    pub(crate) tasks: Vec<DeclaredTask>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct DeclaredUpdate {
    pub(crate) canary: u64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct DeclaredTask {
    /// In nanoseconds.
    pub(crate) kill_timeout: u64,
    /// In nanoseconds.
    pub(crate) shutdown_delay: u64,
}

impl DeclaredJob {
    /// Nomad leaves the block on the jobs that it dispatches.
    pub(crate) fn parameters(&self) -> Option<&Parameterized> {
        self.parameterized_job.as_ref().filter(|_| !self.standing.dispatched)
    }

    /// Whether it runs nothing itself, and only makes children.
    pub(crate) fn is_parent(&self) -> bool {
        self.periodic.is_some() || self.parameters().is_some()
    }

    pub(crate) fn is_per_node(&self) -> bool {
        matches!(self.kind.as_str(), "system" | "sysbatch")
    }

    pub(crate) fn is_finite(&self) -> bool {
        matches!(self.kind.as_str(), "batch" | "sysbatch")
    }

    pub(crate) fn group(&self, name: &str) -> Option<&DeclaredGroup> {
        self.task_groups.iter().find(|group| group.name == name)
    }
}
