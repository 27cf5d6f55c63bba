//! What a change to a job does to its running allocations.

use std::collections::BTreeMap;

use crate::{Job, Task, TaskGroup};

/// Ordered from least to most disruptive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    Nothing,
    /// The allocation takes the new version, and its processes keep running.
    InPlace,
    /// A new allocation takes its place.
    Replace,
}

/// The fields that changed, by their Rust names.
pub(super) type Costs = Vec<(&'static str, Impact)>;

/// The pattern has no `..`: a new field does not compile until someone decides what changing it costs.
macro_rules! costs {
    ($(fn $function:ident($type:ident) { $($impact:ident: $($field:ident),*;)* })*) => {$(
        pub(super) fn $function(old: &$type, new: &$type) -> Costs {
            let $type { $($($field,)*)* } = new;
            let mut costs = Costs::new();
            $($(if Impact::$impact != Impact::Nothing && *$field != old.$field {
                costs.push((stringify!($field), Impact::$impact));
            })*)*
            costs
        }
    )*};
}

// `meta` is merged from all three levels before a task sees it, so `of_meta` has the last word on it.
costs! {
    fn of_job(Job) {
        Replace: id, name, namespace, region, job_type, origin;
        InPlace: priority, all_at_once, datacenters, node_pool, constraints, affinities, spreads, multiregion,
            periodic, parameterized_job, meta;
        Nothing: task_groups, update, reschedule, migrate, ui;
    }

    fn of_group(TaskGroup) {
        Replace: name, volumes, ephemeral_disk, networks, consul;
        InPlace: constraints, affinities, spreads, restart_policy, reschedule_policy, update, migrate,
            disconnect, meta, services, shutdown_delay, stop_after_client_disconnect, max_client_disconnect,
            prevent_reschedule_on_lost;
        Nothing: tasks, count, scaling;
    }

    fn of_task(Task) {
        Replace: name, driver, user, lifecycle, config, env, resources, log_config, artifacts, templates,
            secrets, vault, consul, dispatch_payload, volume_mounts, csi_plugin_config, leader, kind, identity,
            identities, schedule;
        InPlace: constraints, affinities, services, restart_policy, meta, kill_timeout, kill_signal,
            shutdown_delay, actions;
        Nothing: scaling_policies;
    }
}

/// What moving one allocation of `group` from `old` to `new` takes. A change of count is no impact.
pub fn impact(old: &Job, new: &Job, group: &str) -> Impact {
    let (Some(old_group), Some(new_group)) = (old.group(group), new.group(group)) else {
        return Impact::Replace;
    };
    if old_group.tasks.len() != new_group.tasks.len() {
        return Impact::Replace;
    }
    let old_tasks: BTreeMap<_, _> = old_group.tasks.iter().map(|task| (&task.name, task)).collect();
    let of_tasks = new_group.tasks.iter().map(|task| match old_tasks.get(&task.name) {
        Some(old_task) => {
            worst(&of_task(old_task, task)).max(of_meta((old, old_group, old_task), (new, new_group, task)))
        }
        None => Impact::Replace,
    });
    of_tasks
        .chain([
            worst(&of_job(old, new)),
            worst(&of_group(old_group, new_group)),
            of_mesh(old_group, new_group),
        ])
        .fold(Impact::Nothing, Impact::max)
}

pub(super) fn worst(costs: &Costs) -> Impact {
    costs.iter().map(|(_, impact)| *impact).fold(Impact::Nothing, Impact::max)
}

type Lineage<'a> = (&'a Job, &'a TaskGroup, &'a Task);

/// A task's environment holds its merged `meta`.
pub(super) fn of_meta(old: Lineage, new: Lineage) -> Impact {
    fn merged<'a>((job, group, task): Lineage<'a>) -> BTreeMap<&'a String, &'a String> {
        job.meta.iter().chain(&group.meta).chain(&task.meta).collect()
    }
    if merged(old) == merged(new) { Impact::Nothing } else { Impact::Replace }
}

/// A service changes in place, but its proxy is a process.
pub(super) fn of_mesh(old: &TaskGroup, new: &TaskGroup) -> Impact {
    fn proxies(group: &TaskGroup) -> impl Iterator<Item = (&String, &String, &crate::Connect)> {
        group.services.iter().filter_map(|it| Some((&it.name, &it.port_label, it.connect.as_deref()?)))
    }
    if proxies(old).eq(proxies(new)) { Impact::Nothing } else { Impact::Replace }
}
