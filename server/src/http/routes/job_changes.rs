//! Requests about a job that the path names.

use axum::{
    extract::State,
    http::{Method, Uri},
};
use drover_jobspec::runtime::{Index, Version};
use drover_proto::api::{DeregisterResponse, RegisterResponse};
use drover_state::{Command, JobName, Receipt, Refusal};

use super::{
    allocations::urgency,
    job_files,
    path::{self, Part},
};
use crate::{
    cluster::WriteError,
    http::{
        Api,
        body::{Body, Fields},
        error::ApiError,
        params::Params,
        reply::{self, Answer},
        unsupported,
        view::id_or_empty,
    },
};

pub(super) async fn write(
    State(api): State<Api>,
    method: Method,
    uri: Uri,
    params: Params,
    body: Body,
) -> Answer {
    let (name, part) = path::job(&uri, &params)?;
    let command = match part {
        Part::Job => return job_files::submit(&api, Some(name.id), params, body).await,
        Part::Plan => return job_files::plan(&api, name.id, params, body).await,
        Part::Revert => revert(name, body.fields()?)?,
        Part::Evaluate => evaluate(name, body.fields()?)?,
        Part::Unsupported(feature) => return Err(unsupported::feature(feature)),
        _ => return Err(unsupported::method(method, uri).await),
    };
    registered(&params, api.cluster.write(command).await?, String::new())
}

fn revert(job: JobName, mut fields: Fields) -> Result<Command, ApiError> {
    fields.agrees("JobID", &job.id)?;
    let to: Version = fields.required("JobVersion")?;
    Ok(Command::Revert { job, to, check_version: fields.optional("EnforcePriorVersion")? })
}

fn evaluate(job: JobName, mut fields: Fields) -> Result<Command, ApiError> {
    fields.agrees("JobID", &job.id)?;
    let retry_now = fields.or_default::<Fields>("EvalOptions")?.or_default("ForceReschedule")?;
    Ok(Command::Evaluate { job, retry_now })
}

pub(super) fn registered(params: &Params, receipt: Receipt, warnings: String) -> Answer {
    let response = RegisterResponse {
        eval_id: id_or_empty(receipt.evaluation),
        eval_create_index: receipt.evaluation.map_or(0, |_| receipt.index.0),
        job_modify_index: receipt.job.map_or(0, |job| job.spec_index.0),
        warnings,
        index: receipt.index.0,
    };
    reply::written(params, receipt.index, &response)
}

pub(super) async fn deregister(State(api): State<Api>, uri: Uri, params: Params) -> Answer {
    let (job, Part::Job) = path::job(&uri, &params)? else {
        return Err(unsupported::method(Method::DELETE, uri).await);
    };
    let command = Command::Stop { job, purge: params.flag("purge")?, urgency: urgency(&params)? };
    let receipt = match api.cluster.write(command).await {
        // As in Nomad, so that clean-up scripts can be run twice.
        Err(WriteError::Refused(Refusal::UnknownJob(_))) => {
            return reply::written(&params, Index(0), &DeregisterResponse::default());
        }
        outcome => outcome?,
    };
    let state = api.state_with(receipt.index).await?;
    let job = receipt.job.and_then(|job| state.job(job.incarnation));
    // The job may have been run again since, and what that placed is not this request's.
    let stopping = job
        .into_iter()
        .flat_map(|job| state.allocations_of(job))
        .filter(|allocation| !allocation.has_ended() && allocation.created.index < receipt.index);
    let response = DeregisterResponse {
        eval_id: id_or_empty(receipt.evaluation),
        eval_create_index: receipt.evaluation.map_or(0, |_| receipt.index.0),
        job_modify_index: receipt.job.map_or(receipt.index, |job| job.spec_index).0,
        stopping_alloc_ids: stopping.map(|allocation| allocation.id().to_string()).collect(),
        index: receipt.index.0,
    };
    reply::written(&params, receipt.index, &response)
}
