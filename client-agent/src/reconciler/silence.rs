//! `stop_on_client_after`: a group that would rather stop than run beside its replacement.

use drover_jobspec::{
    TaskGroup,
    runtime::{TaskEventKind, Timestamp},
};

use super::{
    action::Plan,
    lifecycle::{Rank, rank},
    saved::Facts,
};

/// Fails the allocation, with an orderly stop, once the servers have been silent for too long.
pub(super) fn heed(group: &TaskGroup, silent_from: Timestamp, facts: &mut Facts, plan: &mut Plan) {
    let limit = group.on_disconnect().stop_after;
    if limit.is_zero() || facts.ending.is_some() || !plan.reached(silent_from + limit) {
        return;
    }
    (facts.stop_ordered, facts.ending) = (Some(plan.now), Some(plan.now));
    let reason = format!("the servers were silent for the stop_on_client_after of {limit:?}");
    for task in group.tasks.iter().filter(|task| rank(task) != Rank::Poststop) {
        if let Some(known) = facts.tasks.get_mut(&task.name).filter(|it| !it.is_dead()) {
            known.status.failed = true;
            known.note(plan.now, TaskEventKind::NotRestarting { reason: reason.clone() });
        }
    }
}
