//! Makes room for a system job, which has no other node to go to.

use std::cmp::Reverse;

use drover_state::{Allocation, Node, State, Usage};

use crate::ledger::Ledger;

/// How far below a job's priority another's must be for it to give way.
const PRIORITY_GAP: i64 = 10;

/// The fewest allocations, of the lowest priorities, that must stop for `fits` to hold on `node`.
/// None, if those that are stopping already will do; `None` if even all of them won't.
pub(super) fn victims<'a>(
    state: &'a State,
    ledger: &Ledger,
    node: &Node,
    priority: i64,
    mut fits: impl FnMut(&Usage) -> bool,
) -> Option<Vec<&'a Allocation>> {
    let priority_of = |allocation: &Allocation| state.job(allocation.spec.job).map(|job| job.spec().priority);
    let mut usage = ledger.usage(node.id);
    let mut candidates = Vec::new();
    for allocation in state.allocations_on(node.id).filter(|allocation| !allocation.has_ended()) {
        if allocation.stop.is_some() || ledger.preempted.contains(&allocation.id()) {
            usage.release(allocation.room, &allocation.placement.ports);
        } else if priority_of(allocation)
            .is_some_and(|theirs| theirs.saturating_add(PRIORITY_GAP) <= priority)
        {
            candidates.push(allocation);
        }
    }
    candidates.iter().for_each(|allocation| usage.release(allocation.room, &allocation.placement.ports));
    fits(&usage).then_some(())?;

    // Start from an empty node, and let back all that can stay: the important first, then the small.
    candidates.sort_by_key(|it| (Reverse(priority_of(it)), it.room.memory_mb, it.room.cpu_mhz));
    candidates.retain(|allocation| {
        let mut with = usage.clone();
        with.take(allocation.room, &allocation.placement.ports);
        let can_stay = fits(&with);
        if can_stay {
            usage = with;
        }
        !can_stay
    });
    Some(candidates)
}
