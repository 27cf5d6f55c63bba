//! Where one job's allocations are, for `distinct_*`, spreads and keeping siblings apart.

use std::borrow::Cow;

use drover_jobspec::runtime::NodeId;
use drover_state::{JobRecord, Node, Scope, State};
use imbl::OrdMap;

#[derive(Clone)]
pub(crate) struct Census<'a> {
    state: &'a State,
    /// By group.
    present: OrdMap<&'a str, OrdMap<NodeId, u32>>,
    totals: OrdMap<&'a str, u32>,
    /// By the value of an attribute. Each is counted when first asked for, and kept up from then on.
    tallies: OrdMap<(Scope<'a>, &'a str), OrdMap<String, u32>>,
}

impl<'a> Census<'a> {
    pub(crate) fn new(state: &'a State, job: Option<&'a JobRecord>) -> Self {
        let groups = job.into_iter().flat_map(|job| &job.groups);
        let totals = groups.clone().map(|(name, group)| (name.as_str(), group.present_count())).collect();
        let present = groups.map(|(name, group)| (name.as_str(), group.present().clone())).collect();
        let mut census = Self { state, present, totals, tallies: OrdMap::new() };
        // An absentee keeps its place while it keeps its seat, or is about to be heard from.
        for (name, group) in
            job.into_iter().flat_map(|job| &job.groups).filter(|(_, it)| it.tally.unknown > 0)
        {
            for slot in group.slots.values() {
                let holders = slot.holders().filter_map(|id| state.allocation(id));
                for absentee in holders.filter(|it| it.is_wanted() && !it.is_present()) {
                    let keeps_place = |node: &&Node| node.is_ready() || slot.away != Some(absentee.id());
                    state
                        .node(absentee.node)
                        .filter(keeps_place)
                        .into_iter()
                        .for_each(|node| census.count(name, node, 1));
                }
            }
        }
        census
    }

    pub(crate) fn on_node(&self, scope: Scope, node: NodeId) -> u32 {
        self.groups(scope).filter_map(|present| present.get(&node)).sum()
    }

    pub(crate) fn in_all(&self, scope: Scope) -> u32 {
        self.totals.iter().filter(|(group, _)| covers(scope, group)).map(|(_, total)| total).sum()
    }

    pub(crate) fn with_value(&mut self, scope: Scope<'a>, attribute: &'a str, value: &str) -> u32 {
        if !self.tallies.contains_key(&(scope, attribute)) {
            let mut tally = OrdMap::new();
            for (node, count) in self.groups(scope).flatten() {
                if let Some(value) = self.state.node(*node).and_then(|node| value_of(node, attribute)) {
                    *tally.entry(value.into_owned()).or_insert(0) += count;
                }
            }
            self.tallies.insert((scope, attribute), tally);
        }
        self.tallies.get(&(scope, attribute)).and_then(|tally| tally.get(value)).copied().unwrap_or(0)
    }

    pub(crate) fn count(&mut self, group: &'a str, node: &Node, change: i32) {
        let add = |total: &mut u32| *total = total.saturating_add_signed(change);
        add(self.present.entry(group).or_default().entry(node.id).or_default());
        add(self.totals.entry(group).or_default());
        for key @ (scope, attribute) in self.tallies.keys().copied().collect::<Vec<_>>() {
            if let Some(value) = value_of(node, attribute).filter(|_| covers(scope, group)) {
                add(self.tallies.entry(key).or_default().entry(value.into_owned()).or_default());
            }
        }
    }

    fn groups(&self, scope: Scope) -> impl Iterator<Item = &OrdMap<NodeId, u32>> {
        self.present.iter().filter(move |(group, _)| covers(scope, group)).map(|(_, present)| present)
    }
}

pub(crate) fn value_of<'a>(node: &'a Node, attribute: &'a str) -> Option<Cow<'a, str>> {
    node.fingerprint.resolve(node.id, attribute)
}

fn covers(scope: Scope, group: &str) -> bool {
    scope == Scope::Job || scope == Scope::Group(group)
}
