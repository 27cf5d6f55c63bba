use std::sync::Arc;

use drover_proto::api;
use drover_state::{JobRecord, JobStatus, JobVersion};

use super::NODE_POOL;

pub(crate) fn detail(job: &JobRecord, version: &JobVersion) -> api::JobDetail {
    let is_current = version.version == job.current.version;
    let standing = api::JobStanding {
        version: version.version.0,
        status: status(job),
        status_description: String::new(),
        stop: version.stopped,
        stable: version.stable,
        submit_time: version.submitted.at,
        create_index: job.created.index.0,
        modify_index: if is_current { job.activity.index.0 } else { version.submitted.index.0 },
        job_modify_index: version.submitted.index.0,
    };
    api::JobDetail { spec: Arc::clone(&version.spec), standing }
}

pub(crate) fn stub(job: &JobRecord, with_meta: bool) -> api::JobStub {
    let spec = job.spec();
    api::JobStub {
        id: spec.id.clone(),
        parent_id: String::new(),
        name: spec.name.clone(),
        namespace: spec.namespace.clone(),
        datacenters: spec.datacenters.clone(),
        node_pool: NODE_POOL.into(),
        job_type: spec.job_type.as_str().into(),
        priority: spec.priority,
        periodic: spec.periodic.is_some(),
        parameterized_job: spec.parameterized_job.is_some(),
        stop: job.current.stopped,
        status: status(job),
        status_description: String::new(),
        job_summary: summary(job),
        meta: with_meta.then(|| spec.meta.clone()),
        submit_time: job.current.submitted.at,
        create_index: job.created.index.0,
        modify_index: job.activity.index.0,
        job_modify_index: job.spec_index().0,
    }
}

pub(crate) fn summary(job: &JobRecord) -> api::JobSummary {
    // A group that was edited out is counted for as long as the state keeps it.
    let names = job.spec().task_groups.iter().map(|group| &group.name).chain(job.groups.keys());
    api::JobSummary {
        job_id: job.name.id.clone(),
        namespace: job.name.namespace.clone(),
        summary: names.map(|name| (name.clone(), group_summary(job, name))).collect(),
        children: api::ChildrenSummary::default(),
        create_index: job.created.index.0,
        modify_index: job.activity.index.0,
    }
}

fn group_summary(job: &JobRecord, name: &str) -> api::GroupSummary {
    let tally = job.groups.get(name).map(|group| group.tally).unwrap_or_default();
    api::GroupSummary {
        queued: job.unplaced.get(name).map_or(0, |shortfall| shortfall.allocations.into()),
        starting: tally.pending.into(),
        running: tally.running.into(),
        complete: tally.complete.into(),
        failed: tally.failed.into(),
        lost: tally.lost.into(),
        unknown: 0,
    }
}

pub(crate) fn versions(job: &JobRecord, with_diffs: bool) -> api::JobVersions {
    let diffs = || {
        let pairs = job.versions().zip(job.versions().skip(1));
        pairs.map(|(newer, older)| version_diff(older, newer)).collect()
    };
    api::JobVersions {
        versions: job.versions().map(|version| detail(job, version)).collect(),
        diffs: with_diffs.then(diffs),
        index: job.activity.index.0,
    }
}

/// Stopping a job makes a version too, though its specification stays the same.
fn version_diff(older: &JobVersion, newer: &JobVersion) -> api::JobDiff {
    let mut diff = drover_jobspec::diff(Some(&older.spec), &newer.spec, true);
    super::plan::note_stop(&mut diff, older.stopped, newer.stopped);
    diff
}

fn status(job: &JobRecord) -> api::JobStatus {
    match job.status() {
        JobStatus::Pending => api::JobStatus::Pending,
        JobStatus::Running => api::JobStatus::Running,
        JobStatus::Dead => api::JobStatus::Dead,
    }
}
