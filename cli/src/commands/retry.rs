//! `drover retry`

use clap::builder::NonEmptyStringValueParser;
use drover_proto::api::RegisterResponse;
use serde_json::json;

use super::waiting::Waiting;
use crate::{
    client::Client,
    outcome::{Error, Exit},
};

#[derive(clap::Args)]
pub(crate) struct Retry {
    /// The job's name
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    job: String,
    #[command(flatten)]
    waiting: Waiting,
}

impl Retry {
    pub(crate) async fn execute(self, client: &Client) -> Result<Exit, Error> {
        let job = client.target().job(&self.job);
        let request = json!({"EvalOptions": {"ForceReschedule": true}});
        let answer: RegisterResponse = client.change_job(&job, &job.route_to("evaluate"), &request).await?;
        self.waiting.say(format!("Retrying whatever has failed of {job}"))?;
        self.waiting.for_rollout(client, &job, answer.index, &answer).await
    }
}
