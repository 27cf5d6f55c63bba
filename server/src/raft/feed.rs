//! Hands each applied state to those who wait for it, and wakes no one else.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use drover_jobspec::runtime::NodeId;
use drover_state::{Changes, State};
use tokio::sync::{broadcast, watch};

use crate::lock;

/// How many batches the scheduler may fall behind before it starts over from the whole state.
const BACKLOG: usize = 4096;

pub(crate) struct Feed {
    state: watch::Sender<State>,
    changes: broadcast::Sender<Arc<Changes>>,
    /// An entry lives while someone watches that node.
    nodes: Mutex<HashMap<NodeId, watch::Sender<()>>>,
}

impl Default for Feed {
    fn default() -> Self {
        Self {
            state: watch::Sender::default(),
            changes: broadcast::Sender::new(BACKLOG),
            nodes: Mutex::default(),
        }
    }
}

impl Feed {
    pub(crate) fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// The first state, from the present one on, that is `wanted`.
    pub(crate) async fn state_when(&self, wanted: impl FnMut(&State) -> bool) -> State {
        let mut states = self.state.subscribe();
        // The wait can't fail, since `self` holds the sender.
        states.wait_for(wanted).await.map_or_else(|_| self.state(), |state| state.clone())
    }

    /// What each batch touched. By the time one arrives, [`Self::state`] includes it.
    pub(crate) fn changes(&self) -> broadcast::Receiver<Arc<Changes>> {
        self.changes.subscribe()
    }

    /// Like [`Self::state_when`], but looks again only when `node` or its allocations change.
    pub(crate) async fn node_state_when(&self, node: NodeId, wanted: impl Fn(&State) -> bool) -> State {
        let mut watcher = NodeWatcher::new(self, node);
        loop {
            let state = self.state();
            if wanted(&state) {
                return state;
            }
            // Each old state held through a wait would pin what has changed since.
            drop(state);
            watcher.changed().await;
        }
    }

    pub(super) fn publish(&self, state: State, changes: Changes) {
        self.state.send_replace(state);
        let watched = lock(&self.nodes);
        changes.nodes.iter().filter_map(|node| watched.get(node)).for_each(|node| node.send_replace(()));
        drop(watched);
        // Only a leader listens.
        self.changes.send(Arc::new(changes)).ok();
    }

    /// Publishes a state from a snapshot, in which anything may have changed.
    pub(super) fn replace(&self, state: State) {
        self.state.send_replace(state);
        lock(&self.nodes).values().for_each(|node| node.send_replace(()));
    }
}

struct NodeWatcher<'a> {
    feed: &'a Feed,
    node: NodeId,
    /// `None` only while it is dropped.
    signal: Option<watch::Receiver<()>>,
}

impl<'a> NodeWatcher<'a> {
    fn new(feed: &'a Feed, node: NodeId) -> Self {
        Self { feed, node, signal: Some(lock(&feed.nodes).entry(node).or_default().subscribe()) }
    }

    async fn changed(&mut self) {
        if let Some(signal) = &mut self.signal {
            signal.changed().await.ok();
        }
    }
}

impl Drop for NodeWatcher<'_> {
    fn drop(&mut self) {
        let mut watched = lock(&self.feed.nodes);
        self.signal = None;
        if watched.get(&self.node).is_some_and(watch::Sender::is_closed) {
            watched.remove(&self.node);
        }
    }
}
