//! The ready nodes of the areas that a job may use, one at a time.

use std::collections::VecDeque;

use drover_jobspec::runtime::NodeId;
use imbl::OrdSet;

/// Takes from each area in turn, going round from `start`, so that its first few are a fair sample.
pub(super) struct Supply<'a>(VecDeque<Box<dyn Iterator<Item = &'a NodeId> + 'a>>);

impl<'a> Supply<'a> {
    pub(super) fn new(areas: Vec<&'a OrdSet<NodeId>>, start: NodeId) -> Self {
        let round =
            |nodes: &'a OrdSet<NodeId>| Box::new(nodes.range(start..).chain(nodes.range(..start))) as Box<_>;
        Self(areas.into_iter().map(round).collect())
    }
}

impl Iterator for Supply<'_> {
    type Item = NodeId;

    fn next(&mut self) -> Option<NodeId> {
        loop {
            let mut area = self.0.pop_front()?;
            if let Some(node) = area.next() {
                self.0.push_back(area);
                return Some(*node);
            }
        }
    }
}
