//! Deployments, and steering them.

use axum::extract;
use drover_jobspec::runtime::{AllocId, DeploymentId, Health};
use drover_proto::api::DeploymentUpdateResponse;
use drover_state::{Command, Deployment, DeploymentStatus, JobRecord, State, Steering};

use super::{allocations, path::Id};
use crate::http::{
    Api,
    body::{Body, Fields},
    error::ApiError,
    page,
    params::Params,
    read::{Changed, Read},
    reply::{self, Answer},
    view::{self, id_or_empty},
};

pub(super) async fn list(read: Read) -> Answer {
    let render = |state: &State, params: &Params| {
        let mut found: Vec<_> = state
            .deployments(params.prefix())
            .filter_map(|deployment| Some((state.job(deployment.spec.job)?, deployment)))
            .filter(|(job, _)| params.scope().covers(&job.name.namespace))
            .collect();
        found.sort_by_key(|(_, deployment)| (deployment.created.index, deployment.id));
        let position = |(_, found): &(_, &Deployment)| page::by_age(found.created.index, found.id);
        page::of(params, found, position, |(job, found)| Some(view::deployment::of(job, found)))
    };
    read.answer_at_length(|state| Changed::At(state.tables().deployments), render).await
}

pub(super) async fn read(Id(id): Id<DeploymentId>, read: Read) -> Answer {
    let changed = |state: &State| {
        Changed::record(state.deployment(id).map(|found| found.modified.index), state.tables().deployments)
    };
    let render = |state: &State, params: &Params| {
        let (job, deployment) = find(state, id).ok_or_else(|| ApiError::not_found("deployment"))?;
        reply::json(params, &view::deployment::of(job, deployment))
    };
    read.answer(changed, render).await
}

pub(super) async fn allocations(Id(id): Id<DeploymentId>, read: Read) -> Answer {
    let changed = |state: &State| {
        Changed::record(find(state, id).map(|(job, _)| job.activity.index), state.tables().jobs)
    };
    let render = move |state: &State, params: &Params| {
        let of_job = find(state, id).into_iter().flat_map(|(job, _)| state.allocations_of(job));
        allocations::render(state, of_job.filter(|allocation| allocation.is_on_trial_in(id)), params)
    };
    read.answer_at_length(changed, render).await
}

fn find(state: &State, id: DeploymentId) -> Option<(&JobRecord, &Deployment)> {
    let deployment = state.deployment(id)?;
    Some((state.job(deployment.spec.job)?, deployment))
}

pub(super) async fn promote(
    api: extract::State<Api>,
    id: Id<DeploymentId>,
    params: Params,
    body: Body,
) -> Answer {
    let choose =
        |mut fields: Fields| match (fields.or_default("All")?, fields.or_default::<Vec<_>>("Groups")?) {
            (true, _) => Ok(Steering::PromoteAll),
            (false, groups) if !groups.is_empty() => Ok(Steering::Promote(groups)),
            (false, _) => Err(ApiError::bad_request("say what to promote: set `All`, or name some `Groups`")),
        };
    steer(&api, id, &params, &body, choose).await
}

pub(super) async fn fail(
    api: extract::State<Api>,
    id: Id<DeploymentId>,
    params: Params,
    body: Body,
) -> Answer {
    steer(&api, id, &params, &body, |_| Ok(Steering::Fail)).await
}

pub(super) async fn pause(
    api: extract::State<Api>,
    id: Id<DeploymentId>,
    params: Params,
    body: Body,
) -> Answer {
    let choose =
        |mut fields: Fields| Ok(if fields.or_default("Pause")? { Steering::Pause } else { Steering::Resume });
    steer(&api, id, &params, &body, choose).await
}

pub(super) async fn judge(
    api: extract::State<Api>,
    id: Id<DeploymentId>,
    params: Params,
    body: Body,
) -> Answer {
    let choose = |mut fields: Fields| {
        let mut verdicts = Vec::new();
        for (field, health) in
            [("HealthyAllocationIDs", Health::Healthy), ("UnhealthyAllocationIDs", Health::Unhealthy)]
        {
            verdicts.extend(fields.or_default::<Vec<AllocId>>(field)?.into_iter().map(|id| (id, health)));
        }
        if verdicts.is_empty() {
            return Err(ApiError::bad_request(
                "name some `HealthyAllocationIDs` or `UnhealthyAllocationIDs`",
            ));
        }
        Ok(Steering::Judge(verdicts))
    };
    steer(&api, id, &params, &body, choose).await
}

async fn steer(
    api: &Api,
    Id(deployment): Id<DeploymentId>,
    params: &Params,
    body: &Body,
    choose: impl FnOnce(Fields) -> Result<Steering, ApiError>,
) -> Answer {
    let mut fields = body.fields()?;
    fields.agrees("DeploymentID", &deployment.to_string())?;
    let receipt = api.cluster.write(Command::Steer { deployment, steering: choose(fields)? }).await?;
    let state = api.state_with(receipt.index).await?;
    let reverted_to = state.deployment(deployment).and_then(|found| match found.status {
        DeploymentStatus::Failed { reverted_to, .. } => reverted_to,
        _ => None,
    });
    let response = DeploymentUpdateResponse {
        eval_id: id_or_empty(receipt.evaluation),
        eval_create_index: receipt.evaluation.map_or(0, |_| receipt.index.0),
        deployment_modify_index: receipt.index.0,
        reverted_job_version: reverted_to.map(|version| version.0),
        index: receipt.index.0,
    };
    reply::written(params, receipt.index, &response)
}
