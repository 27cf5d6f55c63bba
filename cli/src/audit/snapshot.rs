//! All that the rules may look at.

use std::collections::BTreeMap;

use drover_jobspec::runtime::Timestamp;
use drover_proto::api::{Allocation, Deployment, Inventory, JobStub, Node, ServiceRegistration};
use serde::Serialize;

use crate::{
    client::{DeclaredGroup, DeclaredJob, JobName},
    terminal::words::short,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(super) enum Product {
    #[default]
    Drover,
    Nomad,
}

/// Records are by id.
#[derive(Default)]
pub(super) struct Snapshot {
    pub(super) product: Product,
    pub(super) now: Timestamp,
    pub(super) jobs: BTreeMap<JobName, JobStub>,
    /// Only of the jobs with an allocation that hasn't ended.
    pub(super) declared: BTreeMap<JobName, DeclaredJob>,
    pub(super) deployments: Vec<Deployment>,
    pub(super) allocations: BTreeMap<String, Allocation>,
    pub(super) services: Vec<ServiceRegistration>,
    pub(super) nodes: BTreeMap<String, Node>,
    /// What each ready node's agent sees, or why it could not say. Nomad has none.
    pub(super) inventories: BTreeMap<String, Result<Inventory, String>>,
}

impl Snapshot {
    pub(super) fn group_of(&self, allocation: &Allocation) -> Option<&DeclaredGroup> {
        self.declared.get(&job_of(allocation))?.group(&allocation.task_group)
    }

    pub(super) fn node_name(&self, id: &str) -> String {
        self.nodes.get(id).map_or_else(|| short(id), |node| node.name.clone())
    }

    /// `allocation 1a2b3c4d (web.web[0] on worker-1)`
    pub(super) fn describe(&self, allocation: &Allocation) -> String {
        let Allocation { id, name, node_name, node_id, .. } = allocation;
        let node = if node_name.is_empty() { self.node_name(node_id) } else { node_name.clone() };
        format!("allocation {} ({name} on {node})", short(id))
    }
}

pub(super) fn job_of(allocation: &Allocation) -> JobName {
    JobName::new(&allocation.namespace, &allocation.job_id)
}
