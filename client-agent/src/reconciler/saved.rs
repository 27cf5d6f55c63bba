//! What must outlive the agent: what the servers want, and what can't be observed later.

use std::{collections::BTreeMap, sync::Arc};

use drover_jobspec::{
    Job,
    runtime::{AllocId, Assignment, CheckKey, CheckState, Epoch, SpecKey, Timestamp, Version},
};
use serde::{Deserialize, Serialize};

use super::{View, health::Probation, task::TaskFacts};

/// Everything that has been saved.
#[derive(Clone, Debug, Default)]
pub struct Saved {
    pub(super) boot: u64,
    pub(super) view: Option<View>,
    pub(super) specs: BTreeMap<SpecId, Arc<Job>>,
    pub(super) allocations: BTreeMap<AllocId, SavedAllocation>,
}

/// Sets one thing, or with `None` deletes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Write {
    Boot(u64),
    View(View),
    Spec(SpecId, Option<Arc<Job>>),
    Allocation(AllocId, Option<Box<SavedAllocation>>),
}

/// A restored cluster hands out the same keys again, so a key means something only within its epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SpecId {
    pub epoch: Epoch,
    pub key: SpecKey,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedAllocation {
    pub(super) epoch: Epoch,
    pub(super) assignment: Assignment,
    pub(super) facts: Facts,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Facts {
    pub tasks: BTreeMap<String, TaskFacts>,
    /// When we learned that the servers want it stopped.
    pub stop_ordered: Option<Timestamp>,
    /// When it began to end, for whatever reason. There is no way back.
    pub ending: Option<Timestamp>,
    /// Kept so that the agent's restart does not take a service out of the catalogue.
    pub checks: BTreeMap<CheckKey, CheckState>,
    pub probation: Option<Probation>,
    pub ready_for: Option<Version>,
    pub evicted: bool,
}

impl Saved {
    pub fn apply(&mut self, write: Write) {
        match write {
            Write::Boot(boot) => self.boot = boot,
            Write::View(view) => self.view = Some(view),
            Write::Spec(id, Some(job)) => drop(self.specs.insert(id, job)),
            Write::Spec(id, None) => drop(self.specs.remove(&id)),
            Write::Allocation(id, Some(allocation)) => drop(self.allocations.insert(id, *allocation)),
            Write::Allocation(id, None) => drop(self.allocations.remove(&id)),
        }
    }
}

impl SavedAllocation {
    pub(super) fn spec_id(&self) -> SpecId {
        SpecId { epoch: self.epoch, key: self.assignment.spec }
    }
}
