use std::collections::BTreeSet;

use drover_jobspec::{
    Task, TaskGroup,
    runtime::{BoundPort, Health, Placement},
};
use drover_proto::api;
use drover_state::{Allocation, Attempt, JobRecord, State, Status, StopCause, StopOrder, Trial, Urgency};

use super::{id_or_empty, job, task};

/// The bulky parts, which a list may leave out.
#[derive(Clone, Copy)]
pub(crate) struct Parts {
    pub(crate) task_states: bool,
    pub(crate) resources: bool,
}

/// `None` only if the allocation has no job, which the state rules out.
pub(crate) fn stub(state: &State, allocation: &Allocation, parts: Parts) -> Option<api::Allocation> {
    let job = state.job(allocation.spec.job)?;
    let Allocation { placement, stop, trial, observed, attempts, .. } = allocation;
    let group = job.group_spec(allocation.spec.version, &placement.group).map(|(_, group)| group);
    let (client_status, client_description) = client_status(allocation.status);
    let tasks = observed.iter().filter(|_| parts.task_states).flat_map(|observed| &observed.tasks);
    let overdue = observed.as_ref().filter(|_| !allocation.has_ended()).and_then(|seen| seen.overdue.clone());
    Some(api::Allocation {
        id: placement.id.to_string(),
        eval_id: id_or_empty(allocation.evaluation),
        name: name(job, placement),
        namespace: job.name.namespace.clone(),
        node_id: allocation.node.to_string(),
        node_name: allocation.node_name.clone(),
        job_id: job.name.id.clone(),
        job_type: job.spec().job_type.as_str().into(),
        job_version: allocation.spec.version.0,
        job_purged: job.purged,
        task_group: placement.group.clone(),
        allocated_resources: group.filter(|_| parts.resources).map(|group| allocated(allocation, group)),
        desired_status: match stop.map(|order| order.cause) {
            None => api::DesiredStatus::Run,
            Some(StopCause::Preempted { .. }) => api::DesiredStatus::Evict,
            Some(_) => api::DesiredStatus::Stop,
        },
        desired_description: stop.map_or("", |order| stop_description(order.cause)).into(),
        desired_transition: transition(allocation),
        client_status,
        client_description: client_description.into(),
        stop_overdue: overdue,
        task_states: tasks.map(|(name, status)| (name.clone(), task::state(status))).collect(),
        deployment_id: id_or_empty(trial.map(|trial| trial.deployment)),
        deployment_status: trial.and_then(deployment_status),
        reschedule_tracker: tracker(attempts),
        previous_allocation: id_or_empty(allocation.previous),
        next_allocation: id_or_empty(allocation.next),
        followup_eval_id: String::new(),
        preempted_by_allocation: id_or_empty(preemptor(state, allocation).map(Allocation::id)),
        preempted_allocations: Vec::new(),
        create_index: allocation.created.index.0,
        modify_index: allocation.modified.index.0,
        create_time: allocation.created.at,
        modify_time: allocation.modified.at,
    })
}

pub(crate) fn detail(state: &State, allocation: &Allocation) -> Option<api::AllocationDetail> {
    let job = state.job(allocation.spec.job)?;
    let version = job.version(allocation.spec.version)?;
    let group = version.spec.group(&allocation.placement.group)?;
    let room = allocation.room;
    let mut shown = stub(state, allocation, Parts { task_states: true, resources: true })?;
    if version.spec.is_per_node() {
        let made_room =
            |other: &&Allocation| preemptor(state, other).is_some_and(|it| it.id() == allocation.id());
        shown.preempted_allocations =
            state.allocations_on(allocation.node).filter(made_room).map(|it| it.id().to_string()).collect();
    }
    Some(api::AllocationDetail {
        allocation: shown,
        job: job::detail(job, version),
        metrics: api::PlacementMetrics { node_pool: version.spec.pool().into(), ..Default::default() },
        resources: api::Resources {
            cpu: room.cpu_mhz,
            memory_mb: room.memory_mb,
            disk_mb: room.disk_mb,
            networks: networks(&allocation.placement, group),
            ..Default::default()
        },
        task_resources: group.tasks.iter().map(|task| (task.name.clone(), task_resources(task))).collect(),
        alloc_modify_index: allocation.assignment_index.0,
    })
}

pub(crate) fn name(job: &JobRecord, placement: &Placement) -> String {
    format!("{}.{}[{}]", job.name.id, placement.group, placement.slot)
}

/// Room is made for a job, whose allocation is placed once the room is free.
fn preemptor<'a>(state: &'a State, victim: &Allocation) -> Option<&'a Allocation> {
    let StopOrder { cause: StopCause::Preempted { by }, at, .. } = victim.stop? else { return None };
    let later = state.allocations_on(victim.node).filter(|it| it.spec.job == by && it.created.at >= at);
    later.min_by_key(|allocation| allocation.created.index)
}

fn client_status(status: Status) -> (api::ClientStatus, &'static str) {
    match status {
        Status::Pending => (api::ClientStatus::Pending, "No tasks have started"),
        Status::Running => (api::ClientStatus::Running, "Tasks are running"),
        Status::Unknown => (api::ClientStatus::Unknown, "Its node is out of touch"),
        Status::Complete => (api::ClientStatus::Complete, "All tasks have completed"),
        Status::Failed => (api::ClientStatus::Failed, "Failed tasks"),
        Status::Lost => (api::ClientStatus::Lost, "Its node went down or was purged"),
    }
}

fn stop_description(cause: StopCause) -> &'static str {
    match cause {
        StopCause::JobStopped => "alloc not needed as the job is stopped",
        StopCause::NotNeeded => "alloc not needed due to job update",
        StopCause::Replaced => "alloc is being updated due to job update",
        StopCause::CanaryDropped => "alloc not needed as its deployment ended without promotion",
        StopCause::Operator => "alloc was stopped by an operator",
        StopCause::NodeLost => "alloc is lost since its node is down",
        StopCause::Drained => "alloc is being migrated",
        StopCause::Preempted { .. } => "alloc was preempted by a job of higher priority",
        StopCause::Duplicate => "alloc not needed due to disconnected client reconnect",
    }
}

fn transition(allocation: &Allocation) -> api::DesiredTransition {
    let stop = allocation.stop;
    api::DesiredTransition {
        migrate: stop
            .filter(|order| matches!(order.cause, StopCause::Operator | StopCause::Drained))
            .map(|_| true),
        reschedule: None,
        no_shutdown_delay: stop.filter(|order| order.urgency == Urgency::SkipShutdownDelay).map(|_| true),
    }
}

fn deployment_status(Trial { canary, judgement, .. }: Trial) -> Option<api::AllocDeploymentStatus> {
    (canary || judgement.is_some()).then(|| api::AllocDeploymentStatus {
        healthy: judgement.map(|judgement| judgement.health == Health::Healthy),
        canary,
        timestamp: judgement.map(|judgement| api::Time(judgement.stamp.at)),
        modify_index: judgement.map_or(0, |judgement| judgement.stamp.index.0),
    })
}

fn tracker(attempts: &[Attempt]) -> Option<api::RescheduleTracker> {
    let event = |attempt: &Attempt| api::RescheduleEvent {
        reschedule_time: attempt.at,
        prev_alloc_id: attempt.failed.to_string(),
        prev_node_id: attempt.node.to_string(),
    };
    (!attempts.is_empty()).then(|| api::RescheduleTracker { events: attempts.iter().map(event).collect() })
}

fn allocated(allocation: &Allocation, group: &TaskGroup) -> api::AllocatedResources {
    let placement = &allocation.placement;
    let of_task = |task: &Task| {
        let api::Resources { cpu, memory_mb, .. } = task_resources(task);
        api::TaskResources { cpu: api::Cpu { cpu_shares: cpu }, memory: api::Memory { memory_mb } }
    };
    api::AllocatedResources {
        tasks: group.tasks.iter().map(|task| (task.name.clone(), of_task(task))).collect(),
        shared: api::SharedResources {
            disk_mb: allocation.room.disk_mb,
            networks: networks(placement, group),
            ports: placement.ports.iter().map(|bound| port(placement, bound)).collect(),
        },
    }
}

fn task_resources(task: &Task) -> api::Resources {
    let (cpu, memory_mb) = (task.resources.cpu().into(), task.resources.memory_mb().into());
    api::Resources { cpu, memory_mb, ..Default::default() }
}

fn networks(placement: &Placement, group: &TaskGroup) -> Vec<api::Network> {
    if placement.ports.is_empty() {
        return Vec::new();
    }
    let fixed: BTreeSet<_> =
        group.ports().filter(|port| port.value.is_some()).map(|port| port.label).collect();
    let ports = placement.ports.iter().map(|bound| port(placement, bound));
    let (reserved_ports, dynamic_ports) = ports.partition(|port| fixed.contains(port.label.as_str()));
    vec![api::Network {
        mode: if group.bridge().is_some() { "bridge" } else { "host" }.into(),
        ip: placement.address.to_string(),
        reserved_ports,
        dynamic_ports,
    }]
}

fn port(placement: &Placement, bound: &BoundPort) -> api::Port {
    api::Port {
        label: bound.label.clone(),
        value: bound.value,
        to: bound.to.map_or(0, i32::from),
        host_ip: bound.address.unwrap_or(placement.address).to_string(),
    }
}
