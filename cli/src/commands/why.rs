//! `drover why`

use clap::builder::NonEmptyStringValueParser;

use super::status::JobStatus;
use crate::{
    client::Client,
    outcome::{Error, Exit},
    terminal,
};

#[derive(clap::Args)]
pub(crate) struct Why {
    /// The job's name
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    job: String,
    /// Print the scheduler's reasons as JSON
    #[arg(long)]
    json: bool,
}

impl Why {
    pub(crate) async fn execute(self, client: &Client) -> Result<Exit, Error> {
        let job = client.target().job(&self.job);
        if self.json {
            terminal::print_json(
                &client.of_job::<drover_proto::api::Why>(&job, &job.route_to("why")).await?,
            )?;
        } else {
            terminal::print(&JobStatus::read(client, job).await?.why(client.target(), super::now()))?;
        }
        Ok(Exit::Success)
    }
}
