//! Reading jobs, and what they own.

use axum::http::{Method, StatusCode, Uri};
use drover_jobspec::Job;
use drover_state::{JobName, JobRecord, State};

use super::{
    allocations,
    path::{self, Part},
    services,
};
use crate::http::{
    error::ApiError,
    page,
    params::{Params, invalid},
    read::{Changed, Read},
    reply::{self, Answer},
    unsupported, view,
};

/// The expressions that Nomad's CLI sends, to find a job to dispatch or to launch.
const FILTERS: [(&str, Filter); 2] = [
    (r#"ParentID == "" and ParameterizedJob is not nil"#, |job| {
        job.origin.is_none() && job.parameterized_job.is_some()
    }),
    ("Periodic is not nil", |job| job.periodic.is_some()),
];

type Filter = fn(&Job) -> bool;

pub(super) async fn list(read: Read) -> Answer {
    let wanted = filter(&read.params)?;
    let render = move |state: &State, params: &Params| render(state, params, wanted);
    read.answer_at_length(|state| Changed::At(state.tables().jobs), render).await
}

fn filter(params: &Params) -> Result<Filter, ApiError> {
    let Some(asked) = params.text("filter") else { return Ok(|_| true) };
    let known = FILTERS.iter().find(|(text, _)| text.split_whitespace().eq(asked.split_whitespace()));
    known.map(|(_, filter)| *filter).ok_or_else(|| {
        let [(first, _), (second, _)] = FILTERS;
        invalid("filter", asked, format_args!("Drover knows only `{first}` and `{second}`"))
    })
}

/// Any list of jobs.
pub(super) fn render(state: &State, params: &Params, wanted: impl Fn(&Job) -> bool) -> Answer {
    let with_meta = params.flag("meta")?;
    let namespaces = state.namespaces().filter(|namespace| params.scope().covers(&namespace.name));
    let jobs = namespaces.flat_map(|namespace| state.jobs_in(&namespace.name, params.prefix()));
    let jobs = jobs.filter(|job| wanted(job.spec()));
    // A space sorts before anything that a namespace's name may hold.
    let position = |job: &&JobRecord| format!("{} {}", job.name.namespace, job.name.id);
    page::of(params, jobs.collect(), position, |job| Some(view::job::stub(state, job, with_meta)))
}

pub(super) async fn read(uri: Uri, read: Read) -> Answer {
    let (name, part) = path::job(&uri, &read.params)?;
    match part {
        Part::Job => brief(read, &name, job).await,
        Part::Summary => brief(read, &name, summary).await,
        Part::LatestDeployment => latest_deployment(read, &name).await,
        Part::Deployments => brief(read, &name, deployments).await,
        Part::Evaluations => brief(read, &name, evaluations).await,
        Part::Versions => lengthy(read, name, versions).await,
        Part::Allocations => lengthy(read, name, allocations).await,
        Part::Services => lengthy(read, name, services).await,
        Part::Scale => lengthy(read, name, scale).await,
        Part::Why => why(read, name).await,
        // Nomad's clients take a 404 here to mean that the job was submitted without its source.
        Part::Submission => {
            Err(ApiError::new(StatusCode::NOT_FOUND, "job source not found: Drover keeps none"))
        }
        Part::Plan
        | Part::Revert
        | Part::Evaluate
        | Part::Restart
        | Part::Dispatch
        | Part::DispatchPayload
        | Part::Launch => Err(unsupported::method(Method::GET, uri).await),
        Part::Unsupported(feature) => Err(unsupported::feature(feature)),
    }
}

type Render = fn(&State, Option<&JobRecord>, &Params) -> Answer;

async fn brief(read: Read, name: &JobName, render: Render) -> Answer {
    read.answer(|state| activity(state, name), |state, params| render(state, state.job_named(name), params))
        .await
}

async fn lengthy(read: Read, name: JobName, render: Render) -> Answer {
    let watched = name.clone();
    let render = move |state: &State, params: &Params| render(state, state.job_named(&name), params);
    read.answer_at_length(|state| activity(state, &watched), render).await
}

fn activity(state: &State, name: &JobName) -> Changed {
    Changed::record(state.job_named(name).map(|job| job.activity.index), state.tables().jobs)
}

fn known(job: Option<&JobRecord>) -> Result<&JobRecord, ApiError> {
    job.ok_or_else(|| ApiError::not_found("job"))
}

fn job(state: &State, job: Option<&JobRecord>, params: &Params) -> Answer {
    reply::json(params, &view::job::current(state, known(job)?))
}

fn summary(state: &State, job: Option<&JobRecord>, params: &Params) -> Answer {
    reply::json(params, &view::job::summary(state, known(job)?))
}

fn scale(state: &State, job: Option<&JobRecord>, params: &Params) -> Answer {
    reply::json(params, &view::scaling::status(state, known(job)?))
}

/// A purged job can still say what its stop waits on.
async fn why(read: Read, name: JobName) -> Answer {
    let watched = name.clone();
    let render = move |state: &State, params: &Params| {
        let job = state.job_named(&name).or_else(|| state.jobs().filter(|job| job.name == name).last());
        reply::json(params, &view::why::of(state, known(job)?, crate::now()))
    };
    read.answer_at_length(|state| activity(state, &watched), render).await
}

fn versions(_: &State, job: Option<&JobRecord>, params: &Params) -> Answer {
    let job = job.ok_or_else(|| ApiError::not_found("job versions"))?;
    reply::json(params, &view::job::versions(job, params.flag("diffs")?))
}

fn services(state: &State, job: Option<&JobRecord>, params: &Params) -> Answer {
    services::render_of(state, state.allocations_of(known(job)?), params)
}

/// `all=true` adds what a purged job of the same name still has stopping.
fn allocations(state: &State, job: Option<&JobRecord>, params: &Params) -> Answer {
    let owners: Vec<_> = match job {
        Some(job) if params.flag("all")? => state.jobs().filter(|other| other.name == job.name).collect(),
        job => job.into_iter().collect(),
    };
    allocations::render(state, owners.into_iter().flat_map(|job| state.allocations_of(job)), params)
}

fn evaluations(_: &State, job: Option<&JobRecord>, params: &Params) -> Answer {
    let newest_first = job.iter().flat_map(|job| job.evaluations.iter().rev().map(move |each| (job, each)));
    reply::list(params, newest_first.map(|(job, evaluation)| view::evaluation::of(job, evaluation)))
}

fn deployments(_: &State, job: Option<&JobRecord>, params: &Params) -> Answer {
    let newest_first = job.iter().flat_map(|job| job.deployments.iter().rev().map(move |each| (job, each)));
    reply::list(params, newest_first.map(|(job, deployment)| view::deployment::of(job, deployment)))
}

async fn latest_deployment(read: Read, name: &JobName) -> Answer {
    let changed = |state: &State| {
        let latest = state.job_named(name).and_then(|job| job.deployments.last());
        Changed::record(latest.map(|deployment| deployment.modified.index), state.tables().deployments)
    };
    let render = |state: &State, params: &Params| {
        let latest = |job: &JobRecord| Some(view::deployment::of(job, job.deployments.last()?));
        reply::json(params, &state.job_named(name).and_then(latest))
    };
    read.answer(changed, render).await
}
