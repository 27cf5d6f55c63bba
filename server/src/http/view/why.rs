use drover_jobspec::runtime::Timestamp;
use drover_proto::api;
use drover_scheduler::{Explanation, Topic};
use drover_state::{JobRecord, State};

pub(crate) fn of(state: &State, job: &JobRecord, now: Timestamp) -> api::Why {
    api::Why {
        job_id: job.name.id.clone(),
        namespace: job.name.namespace.clone(),
        status: super::job::status(job),
        reasons: drover_scheduler::explain(state, job, now).into_iter().map(reason).collect(),
    }
}

fn reason(Explanation { group, topic, text }: Explanation) -> api::Reason {
    let topic = match topic {
        Topic::Standing => api::Topic::Standing,
        Topic::Placement => api::Topic::Placement,
        Topic::Retry => api::Topic::Retry,
        Topic::Rollout => api::Topic::Rollout,
        Topic::Health => api::Topic::Health,
        Topic::Stop => api::Topic::Stop,
        Topic::Drain => api::Topic::Drain,
        Topic::Absence => api::Topic::Absence,
    };
    api::Reason { group: group.unwrap_or_default(), topic, text }
}
