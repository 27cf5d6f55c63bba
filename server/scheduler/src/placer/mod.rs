//! Chooses nodes for one version of one group, and remembers why the others wouldn't do.
//!
//! Unless the job has affinities or spreads, it ranks a sample of the nodes that grows as it places.
//! So a placement costs a step of a heap, and only a failure has to look at every node.

mod ports;
mod preemption;
mod ranking;
mod scores;
mod supply;

use std::collections::BTreeMap;

use drover_jobspec::{
    Distinct, Job, JobType, TaskGroup,
    runtime::{BoundPort, NodeId, Room},
};
use drover_state::{
    Allocation, Mint, NearMiss, Node, Obstacle, Requirements, Shortfall, State, Usage, distinctions, excerpt,
};

use self::{
    ranking::Ranking,
    scores::{Scores, share},
    supply::Supply,
};
use crate::{census::value_of, ledger::Ledger};

/// Enough choice to pack well.
const SAMPLE: usize = 32;
const MAX_OBSTACLES: usize = 16;

pub(crate) struct Placer<'a> {
    state: &'a State,
    job: &'a Job,
    group: &'a TaskGroup,
    need: Room,
    requirements: Requirements<'a>,
    scores: Scores<'a>,
    mint: Mint,

    supply: Supply<'a>,
    ranking: Ranking,
    sample: usize,

    obstacles: BTreeMap<Obstacle, u32>,
    /// With how much it lacked, as a share of the need.
    nearest: Option<(i64, NearMiss)>,
}

/// Room that has been taken in a ledger.
pub(crate) struct Spot {
    pub(crate) node: NodeId,
    pub(crate) ports: Vec<BoundPort>,
    pub(crate) score: i64,
}

impl<'a> Placer<'a> {
    pub(crate) fn new(state: &'a State, job: &'a Job, group: &'a TaskGroup, mut mint: Mint) -> Self {
        let (requirements, scores) = (Requirements::new(job, group), Scores::new(job, group));
        let (mut areas, mut obstacles) = (Vec::new(), BTreeMap::new());
        for (area, nodes) in state.areas() {
            match requirements.check_area(area) {
                Ok(()) => areas.push(nodes),
                Err(obstacle) => *obstacles.entry(obstacle).or_default() += nodes.len() as u32,
            }
        }
        Self {
            state,
            job,
            group,
            need: group.room(),
            supply: Supply::new(areas, mint.id()),
            ranking: Ranking::default(),
            sample: if scores.is_choosy() { usize::MAX } else { SAMPLE },
            requirements,
            scores,
            mint,
            obstacles,
            nearest: None,
        }
    }

    pub(crate) fn is_choosy(&self) -> bool {
        self.scores.is_choosy()
    }

    pub(crate) fn suits(&self, node: &Node) -> Result<(), Obstacle> {
        self.requirements.check(node)
    }

    /// The next node not yet looked at that is open to new work and suits the group.
    pub(crate) fn next_node(&mut self, skip: impl Fn(NodeId) -> bool) -> Option<&'a Node> {
        loop {
            let node = self.state.node(self.supply.find(|node| !skip(*node))?)?;
            match is_open(node).and_then(|()| self.suits(node)) {
                Ok(()) => return Some(node),
                Err(obstacle) => *self.obstacles.entry(obstacle).or_default() += 1,
            }
        }
    }

    /// Takes room on the best node, which is `avoid` only if no other will do.
    pub(crate) fn place(&mut self, ledger: &mut Ledger<'a>, avoid: Option<NodeId>) -> Option<Spot> {
        let mut avoided = None;
        let spot = loop {
            while self.ranking.len() < self.sample
                && let Some(node) = self.next_node(|_| false)
            {
                self.rank(node, ledger);
            }
            let best = self.ranking.pop(|traits| self.scores.of_traits(traits, &mut ledger.census));
            if best.is_some_and(|(node, _)| Some(node) == avoid) {
                avoided = best;
                continue;
            }
            let (node, score) = best.or_else(|| avoided.take())?;
            let node = self.state.node(node)?;
            match self.take(node, ledger) {
                Ok(spot) => break Spot { score, ..spot },
                Err(obstacle) => self.rule_out(node, obstacle, ledger),
            }
        };
        self.sample = self.sample.saturating_add(1);
        for node in avoided.map(|(node, _)| node).into_iter().chain([spot.node]) {
            self.rank(self.state.node(node)?, ledger);
        }
        Some(spot)
    }

    /// Takes room on a node that the slot has a tie to, if it can.
    pub(crate) fn place_on(&mut self, node: &Node, ledger: &mut Ledger<'a>) -> Result<Spot, Obstacle> {
        // A system job's slot is no new work: it is kept up on a node that takes nothing else.
        let is_kept_up = self.job.is_per_node() && node.drain_of(self.job).is_none();
        if !node.is_ready() {
            return Err(Obstacle::Ineligible);
        } else if !is_kept_up {
            is_open(node)?;
        }
        self.suits(node)?;
        self.take(node, ledger)
    }

    /// What a system job must stop to fit on `node`. The room is then held for it in `ledger`.
    pub(crate) fn make_room(&mut self, node: &Node, ledger: &mut Ledger<'a>) -> Option<Vec<&'a Allocation>> {
        (self.job.job_type == JobType::System).then_some(())?;
        let (state, priority, mut ports) = (self.state, self.job.priority, Vec::new());
        let fits = |usage: &Usage| self.fit(node, usage).map(|bound| ports = bound).is_ok();
        let victims = preemption::victims(state, ledger, node, priority, fits)?;
        ledger.preempted.extend(victims.iter().map(|victim| victim.id()));
        ledger.usage_mut(node.id).take(self.need, &ports);
        Some(victims)
    }

    pub(crate) fn rule_out(&mut self, node: &Node, obstacle: Obstacle, ledger: &Ledger) {
        if matches!(obstacle, Obstacle::Cpu | Obstacle::Memory | Obstacle::Disk) {
            let (need, free) = (self.need, node.fingerprint.allocatable().minus(ledger.usage(node.id).room));
            let lacks = need.minus(free);
            let gap = share(lacks.cpu_mhz, need.cpu_mhz)
                + share(lacks.memory_mb, need.memory_mb)
                + share(lacks.disk_mb, need.disk_mb);
            // The name breaks ties, so that the answer doesn't depend on the order of looking.
            let node_name = &node.fingerprint.name;
            if self.nearest.as_ref().is_none_or(|(least, it)| (gap, node_name) < (*least, &it.node_name)) {
                self.nearest = Some((gap, NearMiss { node_name: node_name.clone(), lacks }));
            }
        }
        *self.obstacles.entry(obstacle).or_default() += 1;
    }

    /// Once a placement has failed, this accounts for every ready node, but for the rarest obstacles.
    pub(crate) fn shortfall(&self, allocations: u32) -> Shortfall {
        let nearest = self.nearest.as_ref().map(|(_, nearest)| nearest.clone());
        let mut obstacles: Vec<_> = self.obstacles.clone().into_iter().collect();
        obstacles.sort_by_key(|(_, nodes)| std::cmp::Reverse(*nodes));
        obstacles.truncate(MAX_OBSTACLES);
        obstacles.sort();
        Shortfall { allocations, obstacles, nearest }
    }

    fn take(&mut self, node: &Node, ledger: &mut Ledger<'a>) -> Result<Spot, Obstacle> {
        self.is_distinct(node, ledger)?;
        let ports = self.fit(node, &ledger.usage(node.id))?;
        let score = self.scores.of_node(node, ledger);
        ledger.usage_mut(node.id).take(self.need, &ports);
        ledger.census.count(&self.group.name, node, 1);
        Ok(Spot { node: node.id, ports, score })
    }

    fn fit(&mut self, node: &Node, usage: &Usage) -> Result<Vec<BoundPort>, Obstacle> {
        usage.admits(node.fingerprint.allocatable(), self.need, [])?;
        ports::bind(self.group, &node.fingerprint, usage, &mut self.mint)
    }

    fn is_distinct(&self, node: &Node, ledger: &mut Ledger<'a>) -> Result<(), Obstacle> {
        distinctions(self.job, self.group).try_for_each(|(scope, distinct)| match distinct {
            Distinct::Hosts if ledger.census.on_node(scope, node.id) > 0 => Err(Obstacle::DistinctHosts),
            Distinct::Hosts => Ok(()),
            Distinct::Property { attribute, limit } => match value_of(node, attribute) {
                Some(value) if ledger.census.with_value(scope, attribute, &value) < limit => Ok(()),
                _ => Err(Obstacle::DistinctProperty(excerpt(attribute))),
            },
        })
    }

    fn rank(&mut self, node: &Node, ledger: &mut Ledger<'a>) {
        let (score, traits) = (self.scores.of_node(node, ledger), self.scores.traits(node));
        self.ranking.push(node.id, score, traits, |traits| self.scores.of_traits(traits, &mut ledger.census));
    }
}

fn is_open(node: &Node) -> Result<(), Obstacle> {
    match (node.active_drain(), node.eligible) {
        (Some(_), _) => Err(Obstacle::Draining),
        (None, false) => Err(Obstacle::Ineligible),
        (None, true) => Ok(()),
    }
}
