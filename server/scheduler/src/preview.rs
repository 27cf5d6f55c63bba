//! What submitting a job would do, found by doing it to a copy of the state.

use std::{collections::BTreeMap, sync::Arc};

use drover_jobspec::{Job, runtime::Timestamp};
use drover_state::{
    Changes, Command, Entry, JobName, JobRecord, Refusal, RequestKey, Shortfall, State, Upgrades,
};
use uuid::Uuid;

use crate::round::Round;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Preview {
    pub groups: BTreeMap<String, Forecast>,
    /// What wouldn't fit of the rollout's first step.
    pub unplaced: BTreeMap<String, Shortfall>,
}

/// What the whole rollout would do to one group's allocations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Forecast {
    pub place: u32,
    pub stop: u32,
    pub in_place: u32,
    pub destructive: u32,
    pub canary: u32,
    pub ignore: u32,
}

pub fn preview(before: &State, job: Arc<Job>, now: Timestamp) -> Result<Preview, Refusal> {
    let name = JobName::of(&job);
    let command = Command::Submit { job, check_index: None, preserve_counts: false };
    let mut after = before.clone();
    after.apply(
        before.index().next(),
        Entry { key: RequestKey(Uuid::nil()), at: now, command },
        &mut Changes::default(),
    )?;
    let job = after.job_named(&name).ok_or_else(|| Refusal::UnknownJob(name.clone()))?;

    let mut groups = forecasts(&after, job);
    for stopped in after.allocations_of(job).filter(|allocation| !allocation.is_wanted()) {
        if before.allocation(stopped.id()).is_some_and(|allocation| allocation.is_wanted()) {
            groups.entry(stopped.placement.group.clone()).or_default().stop += 1;
        }
    }
    let (plan, _) = Round::new(&after, now, 0, usize::MAX).pass(job);
    Ok(Preview { groups, unplaced: plan.map(|plan| plan.unplaced).unwrap_or_default() })
}

fn forecasts(state: &State, job: &JobRecord) -> BTreeMap<String, Forecast> {
    let mut forecasts = BTreeMap::new();
    for group in &job.spec().task_groups {
        let mut forecast = Forecast::default();
        let mut upgrades = Upgrades::new(state, job, group);
        for number in 0..group.count() {
            let served = (job.slot(&group.name, number)).filter(|slot| {
                slot.main.holder().and_then(|id| state.allocation(id)).is_some_and(|it| it.is_wanted())
            });
            *match served {
                None => &mut forecast.place,
                Some(slot) if slot.version == Some(job.current.version) => &mut forecast.ignore,
                Some(slot) if upgrades.needs_replacement(slot) => &mut forecast.destructive,
                Some(_) => &mut forecast.in_place,
            } += 1;
        }
        let rollout = job.active_deployment().and_then(|deployment| deployment.groups.get(&group.name));
        forecast.canary = rollout.filter(|it| it.placed == 0).map_or(0, |it| it.desired_canaries);
        forecasts.insert(group.name.clone(), forecast);
    }
    forecasts
}
