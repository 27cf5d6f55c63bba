//! `drover restart`

use clap::builder::NonEmptyStringValueParser;
use drover_proto::api::{RegisterResponse, RestartRequest};

use super::waiting::Waiting;
use crate::{
    client::Client,
    outcome::{Error, Exit},
    terminal::words::some_of,
};

#[derive(clap::Args)]
pub(crate) struct Restart {
    /// The job's name
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    job: String,
    /// Restart only this group; may be repeated [default: all]
    #[arg(long = "group", value_name = "NAME")]
    groups: Vec<String>,
    #[command(flatten)]
    waiting: Waiting,
}

impl Restart {
    pub(crate) async fn execute(self, client: &Client) -> Result<Exit, Error> {
        let Self { job, groups, waiting } = self;
        let job = client.target().job(&job);
        let what = if groups.is_empty() { String::new() } else { format!("{} of ", some_of(&groups)) };
        let answer: RegisterResponse =
            client.change_job(&job, &job.route_to("restart"), &RestartRequest { groups }).await?;
        waiting.say(format!("Restarting {what}{job}"))?;
        waiting.for_rollout(client, &job, answer.index, &answer).await
    }
}
