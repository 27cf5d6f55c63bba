//! `drover status`

mod cluster;
mod job;

use std::time::SystemTime;

use drover_jobspec::runtime::Timestamp;

use crate::{
    client::Client,
    outcome::{Error, Exit},
    terminal::{self, Line, Tone, words},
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
        let now = Timestamp::from(SystemTime::now());
        match &self.job {
            Some(job) => {
                let status = job::JobStatus::read(client, client.target().job(job)).await?;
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

/// The parts that have anything in them, with a blank line between.
fn sections<const N: usize>(parts: [Vec<Line>; N]) -> Vec<Line> {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&Line::blank())
}

fn age(now: Timestamp, then: Timestamp) -> Line {
    Line::new(Tone::Faint, format!("{} ago", words::roughly(now.since(then))))
}
