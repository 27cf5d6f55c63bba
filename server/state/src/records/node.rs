use std::sync::Arc;

use drover_jobspec::{
    Job, TaskGroup,
    runtime::{Fingerprint, Index, NodeId},
};
use serde::{Deserialize, Serialize};

use super::Stamp;
use crate::Obstacle;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub id: NodeId,
    pub fingerprint: Arc<Fingerprint>,
    pub status: NodeStatus,
    pub created: Stamp,
    /// Its last registration, or when it went down.
    pub modified: Stamp,
    /// What its agent watches: moves when an assignment here appears, changes or goes.
    pub assignments_index: Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NodeStatus {
    Ready,
    Down,
}

impl Node {
    pub fn is_ready(&self) -> bool {
        self.status == NodeStatus::Ready
    }

    /// Whether `group` may run here, if there is room.
    pub fn suits(&self, job: &Job, group: &TaskGroup) -> Result<(), Obstacle> {
        let Fingerprint { datacenter, drivers, .. } = &*self.fingerprint;
        if !job.allows_datacenter(datacenter) {
            return Err(Obstacle::Datacenter(datacenter.clone()));
        }
        match group.tasks.iter().find(|task| !drivers.contains(&task.driver)) {
            Some(task) => Err(Obstacle::MissingDriver(task.driver.clone())),
            None => Ok(()),
        }
    }
}
