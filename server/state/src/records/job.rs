use std::{collections::BTreeMap, ops::RangeBounds, sync::Arc};

use drover_jobspec::{
    Job, TaskGroup,
    runtime::{AllocId, Incarnation, Index, SpecKey, Timestamp, Version},
};
use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};

use super::{Deployment, DeploymentStatus, Evaluation, Slot, Stamp, Status};
use crate::Shortfall;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct JobName {
    pub namespace: String,
    pub id: String,
}

/// One incarnation of a job, with all that it owns but its allocations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobRecord {
    pub incarnation: Incarnation,
    pub name: JobName,
    /// It has given up its name, and goes when its last allocation has ended.
    pub purged: bool,
    pub current: JobVersion,
    /// The recent versions, and any that something still refers to.
    pub(crate) earlier: OrdMap<Version, JobVersion>,
    /// Where `auto_revert` goes: the last version to deploy successfully since the job was stopped.
    pub fallback: Option<Version>,
    /// The current version's deployment failed, so it takes over no more slots.
    pub halted: bool,

    pub groups: BTreeMap<String, Group>,
    pub unplaced: BTreeMap<String, Shortfall>,
    /// Oldest first. Only the last can be active.
    pub deployments: Vec<Arc<Deployment>>,
    /// Oldest first.
    pub evaluations: Vec<Arc<Evaluation>>,

    /// Counts the decisions made about the job, so that a plan made before one is dropped.
    pub basis: u64,
    /// Moves when anything that the job owns changes or goes.
    pub activity: Stamp,

    #[serde(skip)]
    pub(crate) allocations: OrdSet<AllocId>,
    /// The ended allocations, by when they ended.
    #[serde(skip)]
    pub(crate) history: OrdSet<(Index, AllocId)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobVersion {
    pub version: Version,
    pub spec: Arc<Job>,
    pub stopped: bool,
    /// Its deployment succeeded.
    pub stable: bool,
    pub submitted: Stamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub slots: OrdMap<u32, Slot>,
    pub tally: Tally,
}

/// Allocations by status. The last three only grow, whatever is collected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub pending: u32,
    pub running: u32,
    pub complete: u32,
    pub failed: u32,
    pub lost: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobStatus {
    /// Nothing runs, though something should.
    Pending,
    Running,
    /// Stopped, and every allocation has ended.
    Dead,
}

/// How far the current version of a group may spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// To every slot at once: the group has no deployment to wait for.
    Open,
    /// To as many slots at a time as `max_parallel` allows.
    Rolling,
    /// Only to this many canaries.
    Canaries(u32),
    /// To no slot that runs an older version, and no further while there is one.
    Halted,
    /// To nothing: the deployment is paused, or the job is stopped.
    Shut,
}

impl JobName {
    pub fn of(job: &Job) -> Self {
        Self { namespace: job.namespace.clone(), id: job.id.clone() }
    }
}

impl JobRecord {
    /// How many versions a user can see and revert to, beside the fallback.
    const VERSIONS_SHOWN: u64 = 6;

    pub fn spec(&self) -> &Arc<Job> {
        &self.current.spec
    }

    pub fn spec_key(&self) -> SpecKey {
        SpecKey { job: self.incarnation, version: self.current.version }
    }

    /// When the current version was submitted: what a check-index is compared with.
    pub fn spec_index(&self) -> Index {
        self.current.submitted.index
    }

    pub fn version(&self, version: Version) -> Option<&JobVersion> {
        if version == self.current.version { Some(&self.current) } else { self.earlier.get(&version) }
    }

    /// A group as one version defines it.
    pub fn group_spec(&self, version: Version, group: &str) -> Option<(&Arc<Job>, &TaskGroup)> {
        let spec = &self.version(version)?.spec;
        Some((spec, spec.group(group)?))
    }

    /// The versions that a user can see and revert to, newest first.
    pub fn versions(&self) -> impl Iterator<Item = &JobVersion> {
        let earlier = self.earlier.values().rev().filter(|earlier| self.shows(earlier.version));
        [&self.current].into_iter().chain(earlier)
    }

    pub(crate) fn shows(&self, version: Version) -> bool {
        version.0.saturating_add(Self::VERSIONS_SHOWN) > self.current.version.0
            || Some(version) == self.fallback
    }

    pub fn slot(&self, group: &str, slot: u32) -> Option<&Slot> {
        self.groups.get(group)?.slots.get(&slot)
    }

    pub fn active_deployment(&self) -> Option<&Deployment> {
        self.deployments.last().map(Arc::as_ref).filter(|deployment| deployment.is_active())
    }

    /// Whether its deployment has reached a progress deadline.
    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.active_deployment().and_then(Deployment::deadline).is_some_and(|deadline| deadline <= now)
    }

    /// How many of its allocations haven't ended.
    pub fn live_count(&self) -> usize {
        self.allocations.len().saturating_sub(self.history.len())
    }

    pub fn status(&self) -> JobStatus {
        match (self.live_count(), self.current.stopped) {
            (0, true) => JobStatus::Dead,
            (0, false) if self.spec().task_groups.iter().any(|group| group.count() > 0) => JobStatus::Pending,
            _ => JobStatus::Running,
        }
    }

    /// How many slots `group` should fill now.
    pub fn count(&self, group: &str) -> u32 {
        self.spec().group(group).filter(|_| !self.current.stopped).map_or(0, TaskGroup::count)
    }

    pub fn gate(&self, group: &str) -> Gate {
        let deployment = self.active_deployment();
        match deployment.and_then(|deployment| Some((deployment.status, deployment.groups.get(group)?))) {
            Some((DeploymentStatus::Paused, _)) => Gate::Shut,
            Some((_, rollout)) if rollout.needs_promotion() => Gate::Canaries(rollout.desired_canaries),
            Some(_) => Gate::Rolling,
            None if self.current.stopped => Gate::Shut,
            None if self.halted => Gate::Halted,
            None => Gate::Open,
        }
    }
}

impl Group {
    /// A slot is stored only while there is something to remember about it.
    pub(crate) fn edit_slot(&mut self, number: u32, edit: impl FnOnce(&mut Slot)) {
        let before = self.slots.get(&number);
        let mut slot = before.cloned().unwrap_or_default();
        edit(&mut slot);
        if slot == Slot::default() {
            self.slots.remove(&number);
        } else if before != Some(&slot) {
            self.slots.insert(number, slot);
        }
    }

    pub(crate) fn edit_slots(&mut self, numbers: impl RangeBounds<u32>, mut edit: impl FnMut(&mut Slot)) {
        for (number, _) in self.slots.clone().range(numbers) {
            self.edit_slot(*number, &mut edit);
        }
    }
}

impl Tally {
    pub(crate) fn of(&mut self, status: Status) -> &mut u32 {
        match status {
            Status::Pending => &mut self.pending,
            Status::Running => &mut self.running,
            Status::Complete => &mut self.complete,
            Status::Failed => &mut self.failed,
            Status::Lost => &mut self.lost,
        }
    }
}
