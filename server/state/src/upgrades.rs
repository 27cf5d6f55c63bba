//! Whether a slot can reach the current version without a restart. `apply` asks, to know if a
//! deployment needs canaries, and the scheduler asks, to plan each step.

use std::{cell::LazyCell, collections::BTreeMap, sync::Arc};

use drover_jobspec::{
    Driver, Impact, Job, Task, TaskGroup,
    driver::DockerConfig,
    impact,
    runtime::{Environment, Successor, Version},
};

use crate::{Allocation, JobRecord, Requirements, Slot, State, distinctions};

/// Answers for the slots of one group, comparing each pair of versions once.
pub struct Upgrades<'a> {
    state: &'a State,
    job: &'a JobRecord,
    group: &'a TaskGroup,
    requirements: Requirements<'a>,
    is_destructive: BTreeMap<Version, bool>,
}

impl<'a> Upgrades<'a> {
    /// `group` is of the job's current version.
    pub fn new(state: &'a State, job: &'a JobRecord, group: &'a TaskGroup) -> Self {
        let requirements = Requirements::new(job.spec(), group);
        Self { state, job, group, requirements, is_destructive: BTreeMap::new() }
    }

    pub fn needs_replacement(&mut self, slot: &Slot) -> bool {
        let restarted = self.job.restarts.get(&self.group.name);
        slot.version.zip(restarted).is_some_and(|(version, since)| version < *since) || self.is_outdated(slot)
    }

    /// Whether an edit calls for replacing it. Only that is worth a canary; a restart is not.
    pub(crate) fn is_outdated(&mut self, slot: &Slot) -> bool {
        let Self { state, job, group, .. } = *self;
        let Some(old) =
            slot.version.filter(|old| *old != job.current.version).and_then(|old| job.version(old))
        else {
            return false;
        };
        let node = slot.main.holder().and_then(|id| state.node(state.allocation(id)?.node));
        *self
            .is_destructive
            .entry(old.version)
            .or_insert_with(|| is_destructive(&old.spec, job.spec(), group))
            || node.is_some_and(|node| self.requirements.check(node).is_err())
    }
}

impl State {
    /// The images that the job's current version would need on `holder`'s node, and `holder` doesn't use.
    pub fn successor(&self, holder: &Allocation) -> Option<Successor> {
        let (job, node) = (self.job(holder.spec.job)?, self.node(holder.node)?);
        let images = |(job, group): (&Arc<Job>, &TaskGroup)| -> BTreeMap<_, _> {
            let image = |task: &Task| {
                let environment = LazyCell::new(|| {
                    Environment::new(job, &holder.placement, Some(task), node.id, &node.fingerprint)
                });
                let fill = |text: &str| {
                    if text.contains("${") { environment.interpolate(text) } else { text.to_owned() }
                };
                Some((task.name.clone(), DockerConfig::image_of(task, &fill).ok()?))
            };
            group
                .tasks
                .iter()
                .filter(|task| Driver::of(task) == Some(Driver::Docker))
                .filter_map(image)
                .collect()
        };
        let used = images(self.group_spec(holder)?);
        let mut images = images(job.group_spec(job.current.version, &holder.placement.group)?);
        images
            .retain(|_, new| new.force_pull || new.floats() || used.values().all(|old| old.name != new.name));
        (!images.is_empty()).then_some(Successor { version: job.current.version, images })
    }
}

fn is_destructive(old: &Job, new: &Job, group: &TaskGroup) -> bool {
    // Allocations that were placed with no thought of each other have to be placed again.
    let held: Vec<_> =
        old.group(&group.name).into_iter().flat_map(|before| distinctions(old, before)).collect();
    impact(old, new, &group.name) == Impact::Replace
        || distinctions(new, group).any(|rule| !held.contains(&rule))
}
