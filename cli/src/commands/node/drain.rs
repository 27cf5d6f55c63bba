//! `drover node drain`

use std::collections::{BTreeSet, HashMap};

use clap::builder::NonEmptyStringValueParser;
use drover_jobspec::GoDuration;
use drover_proto::api::{Allocation, DrainRequest, DrainSpec, DrainStatus, Node, NodeUpdateResponse};
use futures_util::future::join_all;
use serde_json::json;
use tokio::time::timeout;

use crate::{
    client::{Client, JobName, Patience, Route},
    commands::waiting::{Waiting, unless_interrupted},
    describe::{allocation::Phase, why::Told},
    outcome::{Error, Exit},
    rollout::{MAX_EXPLAINED, QUIET},
    terminal::{
        self, Line, Live, Tone,
        words::{count, short},
    },
};

#[derive(clap::Args)]
pub(crate) struct Drain {
    /// The node's name, or the start of its id
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    node: String,
    /// After this long, stop whatever is left, with no regard for `migrate`
    #[arg(long, value_name = "DURATION", default_value = "1h", group = "pace", value_parser = deadline)]
    deadline: i64,
    /// Wait for as long as it takes
    #[arg(long, group = "pace")]
    no_deadline: bool,
    /// Stop everything at once
    #[arg(long, group = "pace")]
    force: bool,
    /// Leave system jobs running
    #[arg(long)]
    ignore_system: bool,
    #[command(flatten)]
    waiting: Waiting,
}

/// In nanoseconds.
fn deadline(text: &str) -> Result<i64, String> {
    let duration = text.parse::<GoDuration>().map_err(|error| error.to_string())?.to_std();
    if duration.is_zero() {
        return Err("it must be above zero: use --force or --no-deadline".to_owned());
    }
    Ok(duration.as_nanos().try_into().unwrap_or(i64::MAX))
}

impl Drain {
    pub(super) async fn execute(self, client: &Client) -> Result<Exit, Error> {
        let node = super::find(client, &self.node).await?;
        let deadline = match (self.force, self.no_deadline) {
            (true, _) => -1,
            (_, true) => 0,
            _ => self.deadline,
        };
        let drain_spec = Some(DrainSpec { deadline, ignore_system_jobs: self.ignore_system });
        let request = DrainRequest { drain_spec, mark_eligible: false };
        let answer: NodeUpdateResponse =
            client.put(&Route::new(&["node", &node.id, "drain"]), &request).await?;
        self.waiting.say(format!("Draining node {}", node.name))?;
        if self.waiting.detach {
            return self.waiting.leave(&answer);
        }
        let status = client.target().command(&["node", "status"], &[&self.node]);
        unless_interrupted(&status, self.follow(client, &node.id, answer.index, &status)).await
    }

    async fn follow(&self, client: &Client, id: &str, since: u64, status: &str) -> Result<Exit, Error> {
        let live = Live::start(self.waiting.json);
        let mut watcher = Watcher { client, id, since, live, phases: HashMap::new(), told: Told::default() };
        let mut patience = Patience::default();
        let node = loop {
            match watcher.step().await {
                Ok(Some(node)) => break node,
                Ok(None) => patience.restore(),
                Err(Error::Request(error)) if error.may_pass() => {
                    if !patience.endure().await {
                        return Err(Error::LostTouch { command: status.to_owned(), source: error });
                    }
                }
                Err(error) => return Err(error),
            }
        };
        drop(watcher);
        let is_drained = node.last_drain.as_ref().is_some_and(|drain| drain.status == DrainStatus::Complete);
        let enable = client.target().command(&["node", "enable"], &[&self.node]);
        if self.waiting.json {
            terminal::print_json(
                &json!({"Outcome": if is_drained { "drained" } else { "cancelled" }, "Node": node}),
            )
        } else if is_drained {
            let done = Line::new(Tone::Good, format!("Node {} is drained.", node.name));
            terminal::print(&[done.then(" To let it take work again: ").and(Tone::Command, enable)])
        } else {
            terminal::print(&[Line::new(
                Tone::Bad,
                format!("The drain of node {} was cancelled.", node.name),
            )])
        }?;
        Ok(if is_drained { Exit::Success } else { Exit::Failure })
    }
}

struct Watcher<'a> {
    client: &'a Client,
    id: &'a str,
    /// The log entry that began the drain.
    since: u64,
    live: Live,
    phases: HashMap<String, Phase>,
    told: Told,
}

impl Watcher<'_> {
    /// Tells what is new. Gives the node if its drain is over, and otherwise waits for a change.
    async fn step(&mut self) -> Result<Option<Node>, Error> {
        let client = self.client;
        let (own, hosted) = (Route::new(&["node", self.id]), Route::new(&["node", self.id, "allocations"]));
        let node = client.get_indexed::<Node>(&own).await?;
        let mut allocations = client.get_indexed::<Vec<Allocation>>(&hosted).await?;
        self.tell(&allocations.value)?;
        if !node.value.drain {
            // Work that had nowhere to go is now down, which "drained" alone would hide.
            allocations.value.retain(|allocation| allocation.modify_index >= self.since);
            self.explain(&allocations.value).await?;
            return Ok(Some(node.value));
        }
        allocations.value.retain(|allocation| !allocation.client_status.has_ended());
        self.live.show(&[Line::plain(format!("{} left", count(allocations.value.len(), "allocation")))]);
        let mut change = std::pin::pin!(async {
            tokio::select! {
                next = client.next_after::<Node>(&own, node.index) => next.map(drop),
                next = client.next_after::<Vec<Allocation>>(&hosted, allocations.index) => next.map(drop),
            }
        });
        match timeout(QUIET, &mut change).await {
            Ok(changed) => changed?,
            Err(_) => {
                self.explain(&allocations.value).await?;
                change.await?;
            }
        }
        Ok(None)
    }

    fn tell(&mut self, allocations: &[Allocation]) -> Result<(), Error> {
        let mut lines = Vec::new();
        for allocation in allocations.iter().filter(|allocation| allocation.modify_index >= self.since) {
            let phase = Phase::of(allocation);
            if !phase.is_up() && self.phases.insert(allocation.id.clone(), phase) != Some(phase) {
                let label =
                    Line::plain(&allocation.name).and(Tone::Faint, format!(" {}  ", short(&allocation.id)));
                lines.push(label.join(phase.line()).indented(1));
            }
        }
        Ok(self.live.tell(&lines)?)
    }

    async fn explain(&mut self, left: &[Allocation]) -> Result<(), Error> {
        let jobs: BTreeSet<_> = left.iter().map(|it| JobName::new(&it.namespace, &it.job_id)).collect();
        let client = self.client;
        let asked = jobs.iter().take(MAX_EXPLAINED).map(async |job| (job, client.reasons(job).await));
        for (job, reasons) in join_all(asked).await {
            let named = |line| Line::new(Tone::Strong, job).then(": ").join(line).indented(1);
            self.live.tell(&self.told.news(reasons).into_iter().map(named).collect::<Vec<_>>())?;
        }
        Ok(())
    }
}
