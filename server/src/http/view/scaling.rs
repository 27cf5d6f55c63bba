use std::collections::BTreeMap;

use drover_jobspec::{TaskGroup, runtime::Health};
use drover_proto::api;
use drover_state::{JobRecord, State, Status};

pub(crate) fn status(state: &State, job: &JobRecord) -> api::ScaleStatus {
    let declared = |group: &TaskGroup| {
        (group.name.clone(), api::GroupScale { desired: group.count(), ..Default::default() })
    };
    let mut task_groups: BTreeMap<_, _> = job.spec().task_groups.iter().map(declared).collect();
    for allocation in state.allocations_of(job).filter(|allocation| allocation.is_wanted()) {
        let Some(group) = task_groups.get_mut(&allocation.placement.group) else { continue };
        let health = allocation.trial.and_then(|trial| allocation.health_in(trial.deployment));
        group.placed += 1;
        group.running += u32::from(allocation.status == Status::Running);
        group.healthy += u32::from(health == Some(Health::Healthy));
        group.unhealthy += u32::from(health == Some(Health::Unhealthy));
    }
    api::ScaleStatus {
        job_id: job.name.id.clone(),
        namespace: job.name.namespace.clone(),
        job_create_index: job.incarnation.0,
        job_modify_index: job.spec_index().0,
        job_stopped: job.current.stopped,
        task_groups,
    }
}
