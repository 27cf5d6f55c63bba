//! `drover logs`

use std::io;

use drover_proto::api::{Allocation, TaskPhase, TaskState};

use super::subject::Subject;
use crate::{
    client::{Client, Route, Stream},
    outcome::{Error, Exit},
    terminal::{self, words::short},
};

#[derive(clap::Args)]
pub(crate) struct Logs {
    #[command(flatten)]
    subject: Subject,
    /// Keep printing as the task writes
    #[arg(short, long)]
    follow: bool,
    /// Print standard error instead of standard output
    #[arg(long)]
    stderr: bool,
}

impl Logs {
    pub(crate) async fn execute(self, client: &Client) -> Result<Exit, Error> {
        let allocation = self.once_started(client, self.subject.allocation(client).await?).await?;
        let task = self.subject.choose_task(&allocation)?;
        let stream = if self.stderr { Stream::Stderr } else { Stream::Stdout };
        pass_on(client, &stream.route(&allocation, task).with("follow", self.follow)).await
    }

    /// A log exists once the agent has tried to start the task. With `--follow`, waits for that.
    async fn once_started(&self, client: &Client, mut allocation: Allocation) -> Result<Allocation, Error> {
        let route = Route::new(&["allocation", &allocation.id]).with("namespace", &allocation.namespace);
        let mut index = 0;
        while !self.has_started(&allocation) && !allocation.client_status.has_ended() {
            if !self.follow {
                let id = short(&allocation.id);
                return Err(Error::Inapplicable(format!(
                    "allocation {id} has not started yet; -f waits for it"
                )));
            }
            let next = client.next_after(&route, index).await?;
            (allocation, index) = (next.value, next.index);
        }
        Ok(allocation)
    }

    /// A task that the group lacks is not waited for.
    fn has_started(&self, allocation: &Allocation) -> bool {
        let was_tried = |state: &TaskState| state.state != TaskPhase::Pending || state.restarts > 0;
        let tasks = &allocation.task_states;
        match &self.subject.task {
            Some(task) => !tasks.is_empty() && tasks.get(task).is_none_or(was_tried),
            None => tasks.values().any(was_tried),
        }
    }
}

/// Prints an answer as it comes.
pub(super) async fn pass_on(client: &Client, route: &Route) -> Result<Exit, Error> {
    let mut answer = client.open(route).await?;
    while let Some(chunk) = answer.chunk().await?
        && terminal::pass_on(io::stdout(), &chunk)?
    {}
    Ok(Exit::Success)
}
