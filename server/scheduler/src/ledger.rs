//! The nodes' usage, with what this round has given out on top.

use drover_jobspec::runtime::NodeId;
use drover_state::{State, Usage};
use imbl::OrdMap;

#[derive(Clone)]
pub(crate) struct Ledger<'a> {
    state: &'a State,
    changed: OrdMap<NodeId, Usage>,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(state: &'a State) -> Self {
        Self { state, changed: OrdMap::new() }
    }

    pub(crate) fn usage(&self, node: NodeId) -> Usage {
        self.changed.get(&node).cloned().unwrap_or_else(|| self.state.usage(node))
    }

    pub(crate) fn usage_mut(&mut self, node: NodeId) -> &mut Usage {
        self.changed.entry(node).or_insert_with(|| self.state.usage(node))
    }
}
