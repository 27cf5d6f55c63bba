//! No constraint is broken. This reads the few kinds that scripts can write, by itself, and shares
//! nothing with the scheduler.

use drover_jobspec::{Constraint, Job, JobType, TaskGroup};
use drover_state::{Allocation, Node, SlotId, State, StopCause};

use super::{Checked, Failure, ensure};

/// Judges an allocation that has just changed.
pub(super) fn check(before: &State, after: &State, allocation: &Allocation) -> Checked {
    let id = allocation.id();
    let Some(((job, group), node)) = after.group_spec(allocation).zip(after.node(allocation.node)) else {
        return Ok(());
    };
    ensure(!allocation.is_wanted() || suits(job, group, node), || Failure::Misplaced(id))?;

    if before.allocation(id).is_none() {
        let slot = before.job(allocation.spec.job).and_then(|job| job.slot(&group.name, allocation.slot));
        let keeps_up =
            allocation.slot == SlotId::Node(node.id) && slot.is_some_and(|slot| slot.version.is_some());
        let others = after.job(allocation.spec.job).into_iter().flat_map(|job| after.allocations_of(job));
        // One of another version that came in the same entry may have come second, by its own rules.
        let came_first =
            |other: &Allocation| other.spec == allocation.spec || before.allocation(other.id()).is_some();
        let others = others.filter(|other| other.id() != id && other.is_present() && came_first(other));
        ensure((node.eligible || keeps_up) && is_distinct(after, job, group, node, others), || {
            Failure::Misplaced(id)
        })?;
    }
    if allocation.is_present() && before.allocation(id).is_some_and(|was| !was.is_present()) {
        let others = after.job(allocation.spec.job).into_iter().flat_map(|job| after.allocations_of(job));
        let others =
            others.filter(|other| other.id() != id && other.is_present() && other.spec == allocation.spec);
        ensure(is_distinct(after, job, group, node, others), || Failure::Misplaced(id))?;
    }
    if let Some(StopCause::Preempted { by }) = allocation.stop.map(|order| order.cause)
        && before.allocation(id).is_some_and(Allocation::is_wanted)
    {
        let theirs = after.job(allocation.spec.job).map_or(0, |job| job.spec().priority);
        let outranks = |by: &Job| by.job_type == JobType::System && by.priority >= theirs + 10;
        ensure(after.job(by).is_some_and(|by| by.versions().any(|it| outranks(&it.spec))), || {
            Failure::WronglyPreempted(id)
        })?;
    }
    Ok(())
}

pub(super) fn suits(job: &Job, group: &TaskGroup, node: &Node) -> bool {
    let host = &node.fingerprint;
    let is_met = |constraint: &Constraint| match (constraint.l_target.as_str(), constraint.operand.as_str()) {
        ("${meta.rack}", "=") => rack(node) == Some(&constraint.r_target),
        ("${node.class}", "=") => host.class == constraint.r_target,
        _ => true,
    };
    job.allows_datacenter(&host.datacenter)
        && (job.pool() == "all" || job.pool() == host.pool)
        && group.constraints.iter().all(is_met)
        && group
            .volumes
            .values()
            .all(|it| host.host_volumes.get(&it.source).is_some_and(|own| it.read_only || !own.read_only))
        && group
            .ports()
            .filter_map(|port| port.host_network)
            .all(|name| host.host_networks.contains_key(name))
}

/// Whether one more allocation on `node` keeps its distance from `others`, which are of the same job.
pub(super) fn is_distinct<'a>(
    state: &State,
    job: &Job,
    group: &TaskGroup,
    node: &Node,
    others: impl Iterator<Item = &'a Allocation>,
) -> bool {
    let others: Vec<_> = others.collect();
    let siblings = || others.iter().filter(|other| other.placement.group == group.name);
    let in_rack =
        siblings().filter(|other| state.node(other.node).is_some_and(|it| rack(it) == rack(node))).count();
    (job.constraints.is_empty() || others.iter().all(|other| other.node != node.id))
        && group.constraints.iter().all(|constraint| match constraint.operand.as_str() {
            "distinct_hosts" => siblings().all(|other| other.node != node.id),
            "distinct_property" => {
                rack(node).is_some() && constraint.r_target.parse().is_ok_and(|limit: usize| in_rack < limit)
            }
            _ => true,
        })
}

fn rack(node: &Node) -> Option<&String> {
    node.fingerprint.meta.get("rack")
}
