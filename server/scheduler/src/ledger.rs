//! The cluster as it would be after this round so far. A copy is cheap, and serves for rehearsals.

use drover_jobspec::runtime::{AllocId, NodeId};
use drover_state::{Allocation, JobRecord, State, Usage};
use imbl::{OrdMap, OrdSet};

use crate::census::Census;

#[derive(Clone)]
pub(crate) struct Ledger<'a> {
    state: &'a State,
    changed: OrdMap<NodeId, Usage>,
    /// Of the job whose pass it is.
    pub(crate) census: Census<'a>,
    pub(crate) preempted: OrdSet<AllocId>,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(state: &'a State) -> Self {
        Self { state, changed: OrdMap::new(), census: Census::new(state, None), preempted: OrdSet::new() }
    }

    pub(crate) fn turn_to(&mut self, job: &'a JobRecord) {
        self.census = Census::new(self.state, Some(job));
    }

    pub(crate) fn usage(&self, node: NodeId) -> Usage {
        self.changed.get(&node).cloned().unwrap_or_else(|| self.state.usage(node))
    }

    pub(crate) fn usage_mut(&mut self, node: NodeId) -> &mut Usage {
        self.changed.entry(node).or_insert_with(|| self.state.usage(node))
    }

    /// As if one of the job's allocations had already stopped.
    pub(crate) fn forget(&mut self, allocation: &'a Allocation) {
        self.usage_mut(allocation.node).release(allocation.room, &allocation.placement.ports);
        if let Some(node) = self.state.node(allocation.node).filter(|_| allocation.is_present()) {
            self.census.count(&allocation.placement.group, node, -1);
        }
    }
}
