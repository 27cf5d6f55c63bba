//! The nodes, indexed so that a pass need not look at those it can't use.

use drover_jobspec::runtime::NodeId;
use imbl::{OrdMap, OrdSet};

use crate::Node;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Fleet {
    pub(crate) ready: OrdMap<Area, OrdSet<NodeId>>,
    pub(crate) draining: OrdSet<NodeId>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Area {
    pub pool: String,
    pub datacenter: String,
}

impl Area {
    fn of(node: &Node) -> Self {
        Self { pool: node.fingerprint.pool.clone(), datacenter: node.fingerprint.datacenter.clone() }
    }
}

impl Fleet {
    pub(crate) fn add(&mut self, node: &Node) {
        if node.is_ready() {
            self.ready.entry(Area::of(node)).or_default().insert(node.id);
        }
        self.draining.extend(node.active_drain().map(|_| node.id));
    }

    pub(crate) fn remove(&mut self, node: &Node) {
        self.draining.remove(&node.id);
        let area = Area::of(node);
        let Some(nodes) = self.ready.get_mut(&area) else { return };
        nodes.remove(&node.id);
        if nodes.is_empty() {
            self.ready.remove(&area);
        }
    }
}
