use std::collections::BTreeMap;

use drover_jobspec::{DiffKind, FieldDiff, Job, runtime::Timestamp};
use drover_proto::api;
use drover_scheduler::{Forecast, Preview};
use drover_state::{JobName, State};

use super::{
    allocation::{self, Parts},
    evaluation,
};

pub(crate) fn of(
    state: &State,
    job: &Job,
    preview: &Preview,
    with_diff: bool,
    now: Timestamp,
) -> api::PlanResponse {
    let known = state.job_named(&JobName::of(job));
    let diff = || {
        let mut diff = drover_jobspec::diff(known.map(|known| known.spec().as_ref()), job, true);
        note_stop(&mut diff, known.is_some_and(|known| known.current.stopped), false);
        for group in &mut diff.task_groups {
            group.updates = preview.groups.get(&group.name).map(in_words).unwrap_or_default();
        }
        diff
    };
    let groups = preview.groups.iter().map(|(name, forecast)| (name.clone(), updates(forecast))).collect();
    let parts = Parts { task_states: false, resources: false };
    let preempted =
        preview.preempted.iter().filter_map(|id| allocation::stub(state, state.allocation(*id)?, parts));
    let schedule = job.periodic.as_ref().filter(|_| job.parameterized_job.is_none());
    api::PlanResponse {
        job_modify_index: known.map_or(0, |known| known.spec_index().0),
        diff: with_diff.then(diff),
        annotations: api::PlanAnnotations { groups, preempted_allocs: preempted.collect() },
        failed_groups: Some(evaluation::failures(job, &preview.unplaced)).filter(|failed| !failed.is_empty()),
        next_periodic_launch: schedule.and_then(|schedule| schedule.next_after(now)).map(api::Time),
        warnings: String::new(),
        index: state.index().0,
    }
}

/// To Nomad's clients, being stopped is one more field of a job.
pub(super) fn note_stop(diff: &mut api::JobDiff, was: bool, is: bool) {
    if was != is {
        diff.kind = DiffKind::Edited;
        diff.fields.push(FieldDiff {
            kind: DiffKind::Edited,
            name: "Stop".into(),
            old: was.to_string(),
            new: is.to_string(),
            annotations: Vec::new(),
        });
    }
}

fn updates(forecast: &Forecast) -> api::DesiredUpdates {
    api::DesiredUpdates {
        ignore: forecast.ignore.into(),
        place: forecast.place.into(),
        stop: forecast.stop.into(),
        in_place_update: forecast.in_place.into(),
        destructive_update: forecast.destructive.into(),
        canary: forecast.canary.into(),
        ..Default::default()
    }
}

fn in_words(
    &Forecast { place, stop, in_place, destructive, canary, ignore }: &Forecast,
) -> BTreeMap<String, u64> {
    let counts = [
        ("create", place),
        ("destroy", stop),
        ("in-place update", in_place),
        ("create/destroy update", destructive),
        ("canary", canary),
        ("ignore", ignore),
    ];
    counts
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .map(|(words, count)| (words.into(), count.into()))
        .collect()
}
