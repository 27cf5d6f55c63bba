//! What the servers want of one allocation. Only servers write these.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{AllocId, DeploymentId, Incarnation, Index, Version};
use crate::driver::Image;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub placement: Placement,
    /// Moves when anything else here does, and never for the agent's own reports.
    pub modify_index: Index,
    /// The job version to run. It changes only in ways that need no restart.
    pub spec: SpecKey,
    pub desired: Desired,
    /// The deployment that waits for a verdict on this allocation's health.
    pub probation: Option<DeploymentId>,
    /// The servers have seen it end, or gave it up as lost. Nothing of it may run or start again.
    pub ended: bool,
    /// It will be replaced once its agent has fetched what this needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub successor: Option<Arc<Successor>>,
}

/// The version that is to replace an allocation, and the images that are new in it, by task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Successor {
    pub version: Version,
    pub images: BTreeMap<String, Image>,
}

/// What the scheduler decided. It never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    pub id: AllocId,
    pub group: String,
    /// The 2 in `web[2]`.
    pub slot: u32,
    pub address: IpAddr,
    pub ports: Vec<BoundPort>,
    /// The ended allocation on the same node whose sticky disk this one takes over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherits: Option<AllocId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoundPort {
    pub label: String,
    /// The port on the host.
    pub value: u16,
    /// The port inside the task's network, if it is mapped.
    pub to: Option<u16>,
    /// The address of its host network. `None` for the node's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
}

/// Names one version of one job for good, so that a specification travels and is stored once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SpecKey {
    pub job: Incarnation,
    pub version: Version,
}

/// Only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Desired {
    Run,
    Stop,
    /// Stop, without waiting out `shutdown_delay`.
    StopNow,
}
