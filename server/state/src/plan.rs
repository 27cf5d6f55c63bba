//! What the scheduler asks for.
//!
//! A plan names intents, never whole records, so it can't undo a report that landed after it was
//! made. `apply` checks each intent again and skips one that no longer holds.

use std::collections::BTreeMap;

use drover_jobspec::runtime::{AllocId, BoundPort, Incarnation, Index, NodeId, Room, Timestamp, Version};
use serde::{Deserialize, Serialize};

use crate::{Role, SlotId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub job: Incarnation,
    /// The job's `basis` when the plan was made. On any other, the whole plan is dropped.
    pub basis: u64,
    /// How much of the log the pass saw.
    pub seen: Index,
    /// A periodic launch that has come due.
    pub launch: Option<Timestamp>,
    pub intents: BTreeMap<String, Vec<SlotIntent>>,
    /// `None` if the pass was cut short. Otherwise it completes the evaluations that it saw.
    pub findings: Option<Findings>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// What didn't fit, by group.
    pub unplaced: BTreeMap<String, Shortfall>,
    /// A batch or sysbatch job has nothing left to run.
    pub is_finished: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlotIntent {
    pub slot: SlotId,
    pub intent: Intent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Intent {
    Place(Placing),
    /// Moves the slot to the current version, and its holder with it, without a restart.
    Update {
        holder: AllocId,
    },
    /// Has the holder's node fetch the current version's images, while the holder runs on.
    Forewarn {
        holder: AllocId,
    },
    /// Moves the slot to the current version and stops its holder.
    Replace {
        holder: AllocId,
    },
    /// Stops a holder on a draining node.
    Migrate {
        holder: AllocId,
    },
    /// Gives up a node's slot, since the job no longer belongs there.
    Close,
    /// Declares lost an allocation whose node has been silent for its `lost_after`.
    GiveUp {
        absentee: AllocId,
    },
    /// Stops another job's allocation, to make room for this slot.
    Preempt {
        victim: AllocId,
    },
}

/// Fills a free seat. A main seat's slot takes `version` as its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placing {
    pub role: Role,
    pub version: Version,
    pub node: NodeId,
    pub ports: Vec<BoundPort>,
    pub score: i64,
}

/// Work of one group that fits nowhere, and why.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortfall {
    pub allocations: u32,
    /// How many ready nodes each obstacle ruled out. Empty if no node is ready.
    pub obstacles: Vec<(Obstacle, u32)>,
    /// Of the nodes that lacked only room, the one that lacked least.
    pub nearest: Option<NearMiss>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NearMiss {
    pub node_name: String,
    pub lacks: Room,
}

/// Why a node can't take an allocation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Obstacle {
    /// The node is in this pool or datacenter, which the job doesn't name.
    Pool(String),
    Datacenter(String),
    Draining,
    Ineligible,
    MissingDriver(String),
    NoBridge,
    /// As the job wrote it.
    Constraint(String),
    MissingVolume(String),
    ReadOnlyVolume(String),
    MissingNetwork(String),
    DistinctHosts,
    DistinctProperty(String),

    Cpu,
    Memory,
    Disk,
    PortTaken(u16),
    NoDynamicPort,
    /// It will fit once the allocations that are stopping there have.
    MakingRoom,
}

impl Obstacle {
    /// Whether the node would do, if it were emptier.
    pub fn is_lack_of_room(&self) -> bool {
        matches!(
            self,
            Self::Cpu
                | Self::Memory
                | Self::Disk
                | Self::PortTaken(_)
                | Self::NoDynamicPort
                | Self::MakingRoom
        )
    }
}
