//! Whether a slot can reach the current version without a restart. `apply` asks, to know if a
//! deployment needs canaries, and the scheduler asks, to plan each step.

use std::collections::BTreeMap;

use drover_jobspec::{Impact, TaskGroup, impact, runtime::Version};

use crate::{JobRecord, Slot, State};

/// Answers for the slots of one group, comparing each pair of versions once.
pub struct Upgrades<'a> {
    state: &'a State,
    job: &'a JobRecord,
    group: &'a TaskGroup,
    impacts: BTreeMap<Version, Impact>,
}

impl<'a> Upgrades<'a> {
    /// `group` is of the job's current version.
    pub fn new(state: &'a State, job: &'a JobRecord, group: &'a TaskGroup) -> Self {
        Self { state, job, group, impacts: BTreeMap::new() }
    }

    pub fn needs_replacement(&mut self, slot: &Slot) -> bool {
        let Self { state, job, group, .. } = *self;
        let Some(old) =
            slot.version.filter(|old| *old != job.current.version).and_then(|old| job.version(old))
        else {
            return false;
        };
        let impact =
            self.impacts.entry(old.version).or_insert_with(|| impact(&old.spec, job.spec(), &group.name));
        let node = slot.main.holder().and_then(|id| state.node(state.allocation(id)?.node));
        *impact == Impact::Replace || node.is_some_and(|node| node.suits(job.spec(), group).is_err())
    }
}
