//! Whether the jobs, the records and the hosts agree; and if they don't, the first place where.

use drover_jobspec::{Hook, Job, TaskGroup};
use drover_state::{DeploymentStatus, Gate, JobRecord, Node, Seat, Slot, SlotId, State, Status};

use super::placement::{is_distinct, suits};
use crate::model::Machine;

pub(super) fn disagreement<'a>(
    state: &State,
    mut machines: impl Iterator<Item = &'a Machine> + Clone,
) -> Option<String> {
    let ready = state.nodes().filter(|node| node.is_ready()).count();
    if ready != machines.clone().count() {
        return Some(format!("{ready} nodes are ready"));
    }
    // With no deadline, a drain waits without end for a slot that can't be served.
    let may_be_stuck =
        state.blocked_jobs().next().is_some() || state.nodes().any(|node| state.is_disconnected(node));
    let must_end =
        |node: &Node| node.active_drain().is_some_and(|drain| drain.deadline.is_some() && node.is_ready());
    if let Some(node) = state.draining_nodes().find(|node| must_end(node) || !may_be_stuck) {
        return Some(format!("{} is still draining", node.fingerprint.name));
    }
    machines
        .find_map(|machine| on_host(state, machine))
        .or_else(|| state.jobs().find_map(|job| in_job(state, job)))
}

fn on_host(state: &State, machine: &Machine) -> Option<String> {
    let name = &machine.fingerprint.name;
    if !state.node(machine.node).is_some_and(|node| node.is_ready()) {
        return Some(format!("{name} is not ready"));
    }
    for (id, tasks) in &machine.host.allocations {
        let Some(allocation) = state.allocation(*id).filter(|it| it.node == machine.node) else {
            return Some(format!("{name} has the folder of {id:?}"));
        };
        if !allocation.is_wanted() && tasks.values().any(|run| run.is_alive() || run.cgroup) {
            return Some(format!("{name} has a process or cgroup of {id:?}"));
        }
    }
    for allocation in state.allocations_on(machine.node).filter(|allocation| !allocation.has_ended()) {
        let (id, (_, group)) = (allocation.id(), state.group_spec(allocation)?);
        let mut lasting = group.tasks.iter().filter(|it| it.is_sidecar() || it.hook().is_none());
        let runs = lasting
            .all(|task| machine.host.run(id, &task.name).is_some_and(|run| run.main && run.supervisor));
        let has_poststop_run = (group.tasks.iter())
            .any(|task| task.hook() == Some(&Hook::Poststop) && machine.host.run(id, &task.name).is_some());
        if !(runs && allocation.is_wanted() && allocation.status == Status::Running) || has_poststop_run {
            return Some(format!("{id:?} is live, and not wanted and running on {name}"));
        }
        if state.services_of(id).iter().filter(|instance| instance.is_healthy()).count()
            != group.all_services().count()
        {
            return Some(format!("{id:?} runs, and its services are not all listed as passing"));
        }
    }
    None
}

fn in_job(state: &State, job: &JobRecord) -> Option<String> {
    let name = &job.name.id;
    if job.purged {
        return Some(format!("{name} is purged and still there"));
    }
    // Only a person can move on a deployment that is paused, or whose canaries are all healthy.
    if job
        .active_deployment()
        .is_some_and(|it| it.status == DeploymentStatus::Running && it.deadline().is_some())
    {
        return Some(format!("the deployment of {name} has not ended"));
    }
    if job.over_since().is_some() || job.spec().is_template() {
        return (job.live_count() > 0).then(|| format!("{name} should run nothing"));
    }
    if job.spec().is_finite() && job.live_count() == 0 && job.unplaced.is_empty() {
        return Some(format!("{name} has no work left, and has not finished"));
    }
    job.spec().task_groups.iter().find_map(|group| {
        let count = job.count(&group.name);
        let slots: Vec<SlotId> = if job.spec().is_per_node() {
            let nodes = state
                .nodes()
                .filter(|node| node.is_ready() && node.eligible && suits(job.spec(), group, node));
            nodes.filter(|_| count > 0).map(|node| SlotId::Node(node.id)).collect()
        } else {
            (0..count).map(SlotId::Number).collect()
        };
        let slot = slots.into_iter().find(|slot| !is_as_declared(state, job, group, *slot))?;
        Some(format!("{slot:?} of {name}.{} is not as declared, for no reason", group.name))
    })
}

/// The slot runs the current version, or there is a reason why not that an operator can see.
fn is_as_declared(state: &State, job: &JobRecord, group: &TaskGroup, id: SlotId) -> bool {
    let slot: Slot = job.slot(&group.name, id).cloned().unwrap_or_default();
    let (gate, is_blocked) = (job.gate(&group.name), job.unplaced.contains_key(&group.name));
    let version = slot.version.unwrap_or(job.current.version);
    if slot.away.is_some() {
        return false;
    }
    if let Some(holder) = slot.main.holder().and_then(|id| state.allocation(id)) {
        let is_held_back = match gate {
            Gate::Open => is_blocked,
            // With no progress deadline, a rollout waits for room or health without end.
            Gate::Rolling => group.update.progress_deadline.is_zero(),
            Gate::Canaries(_) | Gate::Halted | Gate::Shut => true,
        };
        let is_irreplaceable =
            state.group_spec(holder).is_some_and(|(_, group)| !group.on_disconnect().replace);
        return match holder.status {
            Status::Unknown => is_irreplaceable,
            _ => version == job.current.version || is_held_back,
        };
    }
    if slot.main == Seat::Finished {
        return version == job.current.version || is_blocked;
    }
    let Some((spec, group)) = job.group_spec(version, &group.name) else { return false };
    let has_given_up = slot.main.vacancy().is_some_and(|vacancy| {
        let policy = &group.reschedule_policy;
        vacancy.failed_at.is_some()
            && !policy.unlimited
            && vacancy.attempts.len() >= policy.attempts() as usize
    });
    let is_unopened = slot.version.is_none() && !matches!(gate, Gate::Open | Gate::Rolling);
    let keeps_distance = |node: &Node| {
        is_distinct(state, spec, group, node, state.allocations_of(job).filter(|it| it.is_wanted()))
    };
    let has_no_place = match id {
        SlotId::Number(_) => {
            is_blocked && !state.nodes().any(|node| fits(state, spec, group, node) && keeps_distance(node))
        }
        SlotId::Node(node) => state.node(node).is_some_and(|node| {
            !keeps_distance(node)
                || (is_blocked && (version != job.current.version || !fits(state, spec, group, node)))
        }),
    };
    has_given_up || is_unopened || has_no_place
}

fn fits(state: &State, job: &Job, group: &TaskGroup, node: &Node) -> bool {
    let (host, usage) = (&node.fingerprint, state.usage(node.id));
    let is_free = |port: drover_jobspec::PortRequest| {
        let address = port.host_network.and_then(|name| host.host_networks.get(name)).copied();
        port.value.is_none_or(|number| !usage.has_port((address, number)))
    };
    node.is_ready()
        && node.eligible
        && suits(job, group, node)
        && host.capacity.minus(host.reserved).holds(usage.room.plus(group.room()))
        && group.ports().all(is_free)
}
