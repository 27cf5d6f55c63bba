//! `drover stop`

use clap::builder::NonEmptyStringValueParser;
use drover_proto::api::{DeregisterResponse, JobSummary};
use serde_json::json;

use super::waiting::{Waiting, unless_interrupted};
use crate::{
    client::{Client, JobName},
    outcome::{Error, Exit},
    rollout::Follower,
    terminal::{self, Line, Tone, words::count},
};

#[derive(clap::Args)]
pub(crate) struct Stop {
    /// The job's name
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    job: String,
    /// Also remove the job, its history and its children
    #[arg(long)]
    purge: bool,
    #[command(flatten)]
    waiting: Waiting,
}

impl Stop {
    pub(crate) async fn execute(self, client: &Client) -> Result<Exit, Error> {
        let job = client.target().job(&self.job);
        let answer: DeregisterResponse = client.delete(&job.route().with("purge", self.purge)).await?;
        if answer.index == 0 {
            return Err(client.no_such_job(&job).await);
        }
        self.waiting.say(format!("Stopping {job}"))?;
        if self.waiting.detach {
            return self.waiting.leave(&answer);
        }
        let status = client.target().command_for(&["status"], &job);
        unless_interrupted(&status, self.follow(client, &job, answer.index)).await
    }

    async fn follow(&self, client: &Client, job: &JobName, index: u64) -> Result<Exit, Error> {
        let lost = Follower::new(client, job, index, self.waiting.json).stop(self.purge).await?;
        let done =
            Line::new(Tone::Good, format!("{job} is {}", if self.purge { "purged" } else { "stopped" }));
        if self.waiting.json {
            let outcome = if self.purge { "purged" } else { "stopped" };
            terminal::print_json(
                &json!({"JobID": job.id, "Namespace": job.namespace, "Outcome": outcome, "Lost": lost}),
            )?;
        } else if lost.is_empty() {
            terminal::print(&[done])?;
        } else {
            let doubt =
                format!(", but {} may run on until a lost node is back", count(lost.len(), "allocation"));
            terminal::print(&[done.and(Tone::Warning, doubt)])?;
        }
        if !self.purge && !self.waiting.json {
            mention_children(client, job).await?;
        }
        Ok(Exit::Success)
    }
}

async fn mention_children(client: &Client, job: &JobName) -> Result<(), Error> {
    // The stop has succeeded, whether or not this can be read.
    let JobSummary { children, .. } = client.get(&job.route_to("summary")).await.unwrap_or_default();
    let unfinished = children.pending.saturating_add(children.running);
    if unfinished > 0 {
        let purge = client.target().command_for(&["stop", "--purge"], job);
        let left =
            Line::new(Tone::Warning, format!("It leaves {} to finish.", count(unfinished, "child job")));
        terminal::print(&[left.then(" To end everything: ").and(Tone::Command, purge)])?;
    }
    Ok(())
}
