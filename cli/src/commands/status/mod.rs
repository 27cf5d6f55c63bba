//! `drover status`

mod cluster;
mod job;

pub(super) use job::JobStatus;

use crate::{
    client::Client,
    outcome::{Error, Exit},
    terminal,
};

#[derive(clap::Args)]
pub(crate) struct Status {
    /// The job's name [default: every job, node and server]
    job: Option<String>,
    /// Print the API's records as JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub(crate) async fn execute(self, client: &Client) -> Result<Exit, Error> {
        let now = super::now();
        match &self.job {
            Some(job) => {
                let status = JobStatus::read(client, client.target().job(job)).await?;
                if self.json {
                    terminal::print_json(&status)
                } else {
                    terminal::print(&status.lines(client.target(), now))
                }
            }
            None => {
                let overview = cluster::Overview::read(client).await?;
                if self.json {
                    terminal::print_json(&overview)
                } else {
                    terminal::print(&overview.lines(now))
                }
            }
        }?;
        Ok(Exit::Success)
    }
}
