//! What the scheduler asks for.
//!
//! A plan names intents, never whole records, so it can't undo a report that landed after it was
//! made. `apply` checks each intent again and skips one that no longer holds.

use std::collections::BTreeMap;

use drover_jobspec::runtime::{AllocId, BoundPort, Incarnation, Index, NodeId, Version};
use serde::{Deserialize, Serialize};

use crate::Role;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub job: Incarnation,
    /// The job's `basis` when the plan was made. On any other, the whole plan is dropped.
    pub basis: u64,
    /// How much of the log the pass saw. It completes the evaluations up to here.
    pub seen: Index,
    pub intents: BTreeMap<String, Vec<SlotIntent>>,
    /// What didn't fit, by group.
    pub unplaced: BTreeMap<String, Shortfall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlotIntent {
    pub slot: u32,
    pub intent: Intent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Intent {
    /// Fills a free seat. A main seat's slot takes `version` as its own.
    Place { role: Role, version: Version, node: NodeId, ports: Vec<BoundPort> },
    /// Moves the slot to the current version, and its holder with it, without a restart.
    Update { holder: AllocId },
    /// Moves the slot to the current version and stops its holder.
    Replace { holder: AllocId },
}

/// Work of one group that fits nowhere, and why.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortfall {
    pub allocations: u32,
    /// How many ready nodes each obstacle ruled out. Empty if no node is ready.
    pub obstacles: Vec<(Obstacle, u32)>,
}

/// Why a node can't take an allocation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Obstacle {
    /// The node is in this datacenter, which the job doesn't name.
    Datacenter(String),
    MissingDriver(String),
    Cpu,
    Memory,
    Disk,
    PortTaken(u16),
    NoDynamicPort,
}
