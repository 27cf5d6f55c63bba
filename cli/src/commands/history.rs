//! `drover history`

use clap::builder::NonEmptyStringValueParser;
use drover_jobspec::{DiffKind, JobDiff, runtime::Timestamp};
use drover_proto::api::{JobDetail, JobVersions};

use super::{age, plan::diff};
use crate::{
    client::Client,
    outcome::{Error, Exit},
    terminal::{self, Line, Tone, table},
};

#[derive(clap::Args)]
pub(crate) struct History {
    /// The job's name
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    job: String,
    /// Show what each version changed
    #[arg(long)]
    diff: bool,
    /// Print the versions as JSON
    #[arg(long)]
    json: bool,
}

impl History {
    pub(crate) async fn execute(self, client: &Client) -> Result<Exit, Error> {
        let job = client.target().job(&self.job);
        let history: JobVersions =
            client.of_job(&job, &job.route_to("versions").with("diffs", self.diff)).await?;
        if self.json {
            terminal::print_json(&history)
        } else {
            terminal::print(&lines(&history, super::now()))
        }?;
        Ok(Exit::Success)
    }
}

fn lines(JobVersions { versions, diffs, .. }: &JobVersions, now: Timestamp) -> Vec<Line> {
    let row = |(position, JobDetail { standing, .. }): (usize, &JobDetail)| {
        let notes = [(position == 0, "current"), (standing.stable, "stable"), (standing.stop, "stopped")];
        let notes: Vec<_> = notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)).collect();
        [
            Line::new(Tone::Strong, standing.version),
            age(now, standing.submit_time),
            Line::plain(notes.join(",")),
        ]
    };
    let mut lines = table(["VERSION", "SUBMITTED", "STATUS"], versions.iter().enumerate().map(row));
    let pairs = versions.iter().zip(versions.iter().skip(1));
    for ((newer, older), change) in pairs.zip(diffs.iter().flatten()) {
        let heading = format!("From version {} to {}:", older.standing.version, newer.standing.version);
        lines.extend([Line::blank(), Line::new(Tone::Strong, heading)]);
        lines.extend(changes(change));
    }
    lines
}

fn changes(change: &JobDiff) -> Vec<Line> {
    match change.kind {
        DiffKind::None => vec![Line::plain("the same job, restarted or tried again").indented(1)],
        _ => diff::lines(change),
    }
}
