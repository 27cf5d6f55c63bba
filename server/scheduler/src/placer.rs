//! Chooses nodes for one version of one group: the fullest that fits, less a penalty for each
//! sibling already there, so that nodes are packed and yet one failure doesn't take a whole group.
//!
//! The nodes are ranked once. Each placement then costs a step of a heap.

use std::collections::{BTreeMap, BinaryHeap};

use drover_jobspec::{
    Job, TaskGroup,
    runtime::{BoundPort, NodeId, Room},
};
use drover_state::{Group, Mint, Node, Obstacle, Slot, State};

use crate::{ledger::Ledger, ports};

/// Scores are in millionths, since floats needn't agree between machines.
const WHOLE: i64 = 1_000_000;

#[derive(Clone)]
pub(crate) struct Placer<'a> {
    state: &'a State,
    job: &'a Job,
    group: &'a TaskGroup,
    need: Room,
    candidates: BinaryHeap<Candidate>,
    obstacles: BTreeMap<Obstacle, u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    score: i64,
    node: NodeId,
    siblings: u32,
}

impl<'a> Placer<'a> {
    pub(crate) fn new(
        state: &'a State,
        ledger: &Ledger,
        job: &'a Job,
        group: &'a TaskGroup,
        slots: &Group,
    ) -> Self {
        let mut siblings: BTreeMap<NodeId, u32> = BTreeMap::new();
        let holders = slots.slots.values().flat_map(Slot::holders).filter_map(|id| state.allocation(id));
        for holder in holders.filter(|holder| holder.is_wanted()) {
            *siblings.entry(holder.node).or_default() += 1;
        }
        let need = group.room();
        let mut placer =
            Self { state, job, group, need, candidates: BinaryHeap::new(), obstacles: BTreeMap::new() };
        for node in state.nodes().filter(|node| node.is_ready()) {
            match node.suits(job, group) {
                Ok(()) => placer.rank(node, siblings.get(&node.id).copied().unwrap_or(0), ledger),
                Err(obstacle) => placer.rule_out(obstacle),
            }
        }
        placer
    }

    /// Takes room on the best node, which is `avoid` only if no other will do.
    pub(crate) fn place(
        &mut self,
        ledger: &mut Ledger,
        mint: &mut Mint,
        avoid: Option<NodeId>,
    ) -> Option<(NodeId, Vec<BoundPort>)> {
        let mut avoided = None;
        while let Some(candidate) = self.candidates.pop().or_else(|| avoided.take()) {
            if Some(candidate.node) == avoid && !self.candidates.is_empty() {
                avoided = Some(candidate);
                continue;
            }
            let Some(node) = self.state.node(candidate.node) else { continue };
            match self.take(node, ledger, mint) {
                Ok(ports) => {
                    self.rank(node, candidate.siblings + 1, ledger);
                    self.candidates.extend(avoided);
                    return Some((node.id, ports));
                }
                Err(obstacle) => self.rule_out(obstacle),
            }
        }
        None
    }

    /// Takes room on `node`, if it has it.
    pub(crate) fn take(
        &self,
        node: &Node,
        ledger: &mut Ledger,
        mint: &mut Mint,
    ) -> Result<Vec<BoundPort>, Obstacle> {
        node.suits(self.job, self.group)?;
        let usage = ledger.usage_mut(node.id);
        usage.admits(
            node.fingerprint.capacity,
            self.need,
            self.group.ports().filter_map(|port| port.value),
        )?;
        let ports = ports::bind(self.group, node.fingerprint.dynamic_ports, usage, mint)
            .ok_or(Obstacle::NoDynamicPort)?;
        usage.take(self.need, &ports);
        Ok(ports)
    }

    /// Why the nodes that have been ruled out were. Once a placement has failed, that is all of them.
    pub(crate) fn obstacles(&self) -> Vec<(Obstacle, u32)> {
        self.obstacles.clone().into_iter().collect()
    }

    fn rank(&mut self, node: &Node, siblings: u32, ledger: &Ledger) {
        let (used, capacity) = (ledger.usage(node.id).room.plus(self.need), node.fingerprint.capacity);
        let fill = (share(used.cpu_mhz, capacity.cpu_mhz) + share(used.memory_mb, capacity.memory_mb)) / 2;
        let crowding =
            if siblings == 0 { 0 } else { share(u64::from(siblings) + 1, self.group.count().into()) };
        self.candidates.push(Candidate { score: fill - crowding, node: node.id, siblings });
    }

    fn rule_out(&mut self, obstacle: Obstacle) {
        *self.obstacles.entry(obstacle).or_default() += 1;
    }
}

fn share(part: u64, whole: u64) -> i64 {
    (i128::from(part.min(whole)) * i128::from(WHOLE) / i128::from(whole.max(1))) as i64
}
