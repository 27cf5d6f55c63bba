//! `drover deployment fail`, `pause` and `resume`

use clap::builder::NonEmptyStringValueParser;
use drover_proto::api::{self, DeploymentUpdateResponse, PauseRequest};
use serde_json::{Value, json};

use super::waiting::Waiting;
use crate::{
    cli::Remote,
    client::{Client, JobName, Route},
    outcome::{Error, Exit},
};

#[derive(clap::Subcommand)]
pub(crate) enum Deployment {
    /// End the rollout as failed, and follow the rollback if the job has auto_revert
    Fail(Remote<Steer>),
    /// Place nothing more until the rollout is resumed
    Pause(Remote<Steer>),
    /// Go on with a paused rollout, and follow it
    Resume(Remote<Steer>),
}

#[derive(clap::Args)]
pub(crate) struct Steer {
    /// The job's name
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    job: String,
    #[command(flatten)]
    waiting: Waiting,
}

impl Deployment {
    pub(crate) async fn fail(Steer { job, waiting }: Steer, client: &Client) -> Result<Exit, Error> {
        let job = client.target().job(&job);
        let deployment = active_deployment(client, &job).await?;
        let request = json!({"DeploymentID": deployment.id});
        let answer: DeploymentUpdateResponse = client.put(&route("fail", &deployment), &request).await?;
        let failed = format!("Failed the rollout of {job} version {}", deployment.job_version);
        let Some(version) = answer.reverted_job_version else {
            waiting.say(format!("{failed}. Nothing is reverted: run the version that you want."))?;
            return waiting.leave(&answer);
        };
        waiting.say(format!("{failed}; going back to version {version}"))?;
        waiting.for_rollout(client, &job, answer.index, &answer).await
    }

    pub(crate) async fn pause(Steer { job, waiting }: Steer, client: &Client) -> Result<Exit, Error> {
        let job = client.target().job(&job);
        let answer = set_paused(client, &job, true).await?;
        let resume = client.target().command_for(&["deployment", "resume"], &job);
        waiting.say(format!("Paused the rollout of {job}. To go on: {resume}"))?;
        waiting.leave(&answer)
    }

    pub(crate) async fn resume(Steer { job, waiting }: Steer, client: &Client) -> Result<Exit, Error> {
        let job = client.target().job(&job);
        let answer = set_paused(client, &job, false).await?;
        waiting.say(format!("Resumed the rollout of {job}"))?;
        waiting.for_rollout(client, &job, answer.index, &answer).await
    }
}

async fn set_paused(client: &Client, job: &JobName, pause: bool) -> Result<DeploymentUpdateResponse, Error> {
    let deployment = active_deployment(client, job).await?;
    let request = PauseRequest { deployment_id: deployment.id.clone(), pause };
    Ok(client.put(&route("pause", &deployment), &request).await?)
}

pub(super) fn route(action: &str, deployment: &api::Deployment) -> Route {
    Route::new(&["deployment", action, &deployment.id]).with("namespace", &deployment.namespace)
}

pub(super) async fn active_deployment(client: &Client, job: &JobName) -> Result<api::Deployment, Error> {
    let latest = client.find::<Option<api::Deployment>>(&job.route_to("deployment")).await?.flatten();
    match latest {
        Some(active) if !active.status.has_ended() => Ok(active),
        Some(api::Deployment { job_version, status, .. }) => Err(Error::Inapplicable(format!(
            "{job} has no rollout in progress: the last one, of version {job_version}, ended as {status}"
        ))),
        None if client.find::<Value>(&job.route()).await?.is_none() => Err(client.no_such_job(job).await),
        None => Err(Error::Inapplicable(format!("{job} has no rollout in progress"))),
    }
}
