//! How much a group likes a node. Scores are in millionths, since floats needn't agree between machines.

use drover_jobspec::{Job, Rule, Spread, TaskGroup, runtime::Room};
use drover_state::{Node, Scope};

use crate::{
    census::{Census, value_of},
    ledger::Ledger,
};

const WHOLE: i64 = 1_000_000;
/// The `target` that stands for every value without one of its own.
const OTHERS: &str = "*";

/// A node's value of each spread's attribute. Nodes that agree on them rise and fall together.
pub(super) type Traits = Vec<Option<String>>;

pub(super) struct Scores<'a> {
    group: &'a TaskGroup,
    need: Room,
    affinities: Vec<(Rule, i64)>,
    spreads: Vec<&'a Spread>,
}

impl<'a> Scores<'a> {
    pub(super) fn new(job: &'a Job, group: &'a TaskGroup) -> Self {
        let of_tasks = group.tasks.iter().flat_map(|task| &task.affinities);
        let affinities = job.affinities.iter().chain(&group.affinities).chain(of_tasks);
        Self {
            group,
            need: group.room(),
            affinities: affinities
                .filter_map(|it| Some((it.rule().ok()?, it.weight.clamp(-100, 100))))
                .collect(),
            spreads: job.spreads.iter().chain(&group.spreads).collect(),
        }
    }

    /// Whether some nodes matter more than others, so that a sample won't do.
    pub(super) fn is_choosy(&self) -> bool {
        !(self.affinities.is_empty() && self.spreads.is_empty())
    }

    /// The fuller the better, so that nodes are packed; less a penalty for each sibling there, so that
    /// one failure doesn't take a whole group; plus the affinities that it meets.
    pub(super) fn of_node(&self, node: &Node, ledger: &Ledger) -> i64 {
        let (used, capacity) = (ledger.usage(node.id).room.plus(self.need), node.fingerprint.allocatable());
        let fill = (share(used.cpu_mhz, capacity.cpu_mhz) + share(used.memory_mb, capacity.memory_mb)) / 2;
        let crowding = match ledger.census.on_node(Scope::Group(&self.group.name), node.id) {
            0 => 0,
            siblings => share(u64::from(siblings) + 1, self.group.count().into()),
        };
        let met = self.affinities.iter().filter(|(rule, _)| rule.holds(node.id, &node.fingerprint));
        let total: i64 = self.affinities.iter().map(|(_, weight)| weight.abs()).sum();
        fill - crowding + met.map(|(_, weight)| weight * WHOLE).sum::<i64>() / total.max(1)
    }

    pub(super) fn traits(&self, node: &Node) -> Traits {
        self.spreads.iter().map(|spread| value_of(node, &spread.attribute).map(Into::into)).collect()
    }

    /// How much the spreads want one more allocation on nodes like this. It never rises as they are placed.
    pub(super) fn of_traits(&self, traits: &Traits, census: &mut Census<'a>) -> i64 {
        let weight = |spread: &Spread| spread.weight.clamp(1, 100);
        let wishes = self.spreads.iter().zip(traits).map(|(spread, value)| {
            // Below any node that has the attribute, however crowded.
            let unknown = -2 * WHOLE * (i64::from(self.group.count()) + 2);
            weight(spread) * value.as_ref().map_or(unknown, |value| self.wish(spread, value, census))
        });
        wishes.sum::<i64>() / self.spreads.iter().map(|spread| weight(spread)).sum::<i64>().max(1)
    }

    /// Large enough to outweigh fill and crowding.
    fn wish(&self, spread: &'a Spread, value: &str, census: &mut Census<'a>) -> i64 {
        let (scope, count) = (Scope::Group(&self.group.name), u64::from(self.group.count()));
        let mut used = |value: &str| u64::from(census.with_value(scope, &spread.attribute, value));
        let targets = || spread.spread_target.iter().filter(|target| target.value != OTHERS);
        if spread.spread_target.is_empty() {
            return -2 * WHOLE * used(value) as i64;
        }
        let (percent, placed) = match targets().find(|target| target.value == value) {
            Some(target) => (target.percent, used(value)),
            None => {
                let rest = 100 - targets().map(|target| target.percent.clamp(0, 100)).sum::<i64>();
                let on_targets: u64 = targets().map(|target| used(&target.value)).sum();
                (rest, u64::from(census.in_all(scope)).saturating_sub(on_targets))
            }
        };
        // In hundredths of an allocation.
        let (desired, placed) = (percent.clamp(0, 100) as u64 * count, placed * 100);
        match desired.checked_sub(placed) {
            Some(left @ 1..) => 2 * WHOLE + 2 * share(left, desired),
            _ => -share(placed - desired + 100, count * 100),
        }
    }
}

/// `part` of `whole`, at most all of it.
pub(super) fn share(part: u64, whole: u64) -> i64 {
    (i128::from(part.min(whole)) * i128::from(WHOLE) / i128::from(whole.max(1))) as i64
}
