//! Nodes come, fall silent and go. A node that isn't ready holds no live allocation.

use std::sync::Arc;

use drover_jobspec::runtime::{Fingerprint, NodeId};

use super::Transaction;
use crate::{Allocation, Node, NodeStatus, Refusal, Silence, Status, StopCause, StopOrder, Urgency};

impl Transaction<'_> {
    pub(super) fn register_node(&mut self, id: NodeId, fingerprint: Arc<Fingerprint>) {
        let known = self.state.node(id);
        let is_news = known.is_none_or(|node| !node.is_ready() || node.fingerprint != fingerprint);
        let node = Node {
            id,
            fingerprint,
            status: NodeStatus::Ready,
            created: known.map_or(self.now, |node| node.created),
            modified: self.now,
            assignments_index: known.map_or(self.now.index, |node| node.assignments_index),
        };
        self.put_node(node);
        if is_news {
            self.changes.room_freed = true;
            // A service's text can name the node's attributes.
            for allocation in self.live_on(id) {
                self.state.relist(&allocation);
            }
        }
    }

    pub(super) fn mark_down(&mut self, Silence { node, seen }: Silence) {
        let silent = self.state.node(node).filter(|node| node.is_ready() && node.modified.index <= seen);
        if let Some(silent) = silent {
            self.put_node(Node { status: NodeStatus::Down, modified: self.now, ..silent.clone() });
            self.lose_allocations(node);
        }
    }

    pub(super) fn purge_node(&mut self, id: NodeId) -> Result<(), Refusal> {
        self.state.node(id).ok_or(Refusal::UnknownNode(id))?;
        self.lose_allocations(id);
        self.remove_node(id);
        Ok(())
    }

    /// Tells a node's agent that its assignments have changed.
    pub(super) fn wake_agent(&mut self, id: NodeId) {
        if let Some(node) = self.state.nodes.get_mut(&id) {
            Arc::make_mut(node).assignments_index = self.now.index;
            self.changes.nodes.insert(id);
        }
    }

    fn put_node(&mut self, node: Node) {
        self.changes.nodes.insert(node.id);
        self.state.nodes.insert(node.id, Arc::new(node));
        self.state.header.tables.nodes = self.now.index;
    }

    fn lose_allocations(&mut self, node: NodeId) {
        let order =
            StopOrder { cause: StopCause::NodeLost, urgency: Urgency::SkipShutdownDelay, at: self.now.at };
        for allocation in self.live_on(node) {
            self.edit_allocation(allocation.id(), |allocation| {
                allocation.status = Status::Lost;
                allocation.stop.get_or_insert(order);
            });
        }
    }

    fn live_on(&self, node: NodeId) -> Vec<Allocation> {
        self.state.allocations_on(node).filter(|allocation| !allocation.has_ended()).cloned().collect()
    }
}
