//! `drover node`

mod drain;
mod status;

use clap::builder::NonEmptyStringValueParser;
use drover_proto::api::{
    self, DrainRequest, Eligibility, EligibilityRequest, NodeStatus, NodeUpdateResponse,
};
use serde::Serialize;
use serde_json::json;

use self::{drain::Drain, status::Status};
use crate::{
    cli::Remote,
    client::{Client, Route, Target},
    describe::node,
    outcome::{Error, Exit},
    terminal::{self, Line, Tone},
};

#[derive(clap::Subcommand)]
pub(crate) enum Node {
    /// Show the nodes, or one node and what runs on it
    Status(Remote<Status>),
    /// Move everything off a node, and wait until it is empty
    Drain(Remote<Drain>),
    /// Cancel any drain, and let the node take work again
    Undrain(Remote<Change>),
    /// Let a node take new work
    Enable(Remote<Change>),
    /// Place nothing more on a node; what runs there stays
    Disable(Remote<Change>),
    /// Forget a node, and replace its allocations as lost
    Purge(Remote<Change>),
}

#[derive(clap::Args)]
pub(crate) struct Change {
    /// The node's name, or the start of its id
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    node: String,
    /// Print the servers' answer as JSON
    #[arg(long)]
    json: bool,
}

impl Node {
    pub(crate) fn execute(self, target: Target) -> Result<Exit, Error> {
        match self {
            Self::Status(status) => status.execute(target, Status::execute),
            Self::Drain(drain) => drain.execute(target, Drain::execute),
            Self::Undrain(change) => change.execute(target, Change::undrain),
            Self::Enable(change) => change.execute(target, Change::enable),
            Self::Disable(change) => change.execute(target, Change::disable),
            Self::Purge(change) => change.execute(target, Change::purge),
        }
    }
}

impl Change {
    async fn undrain(self, client: &Client) -> Result<Exit, Error> {
        let request = DrainRequest { drain_spec: None, mark_eligible: true };
        self.make(client, "drain", &request, |_| "is not draining, and takes new work").await
    }

    async fn enable(self, client: &Client) -> Result<Exit, Error> {
        let request = EligibilityRequest { eligibility: Eligibility::Eligible };
        self.make(client, "eligibility", &request, |_| "takes new work").await
    }

    async fn disable(self, client: &Client) -> Result<Exit, Error> {
        let request = EligibilityRequest { eligibility: Eligibility::Ineligible };
        self.make(client, "eligibility", &request, |_| "takes no new work").await
    }

    async fn purge(self, client: &Client) -> Result<Exit, Error> {
        let result = |node: &api::Node| match node.status {
            NodeStatus::Ready => "is purged. It joins again if its agent still runs",
            _ => "is purged",
        };
        self.make(client, "purge", &json!({}), result).await
    }

    async fn make(
        self,
        client: &Client,
        action: &str,
        request: &impl Serialize,
        result: fn(&api::Node) -> &'static str,
    ) -> Result<Exit, Error> {
        let node = find(client, &self.node).await?;
        let answer: NodeUpdateResponse =
            client.put(&Route::new(&["node", &node.id, action]), request).await?;
        if self.json {
            terminal::print_json(&answer)?;
        } else {
            terminal::print(&[Line::new(Tone::Good, format!("Node {} {}", node.name, result(&node)))])?;
        }
        Ok(Exit::Success)
    }
}

/// A whole name wins over the start of an id.
async fn find(client: &Client, subject: &str) -> Result<api::Node, Error> {
    let mut nodes: Vec<api::Node> = client.get(&Route::new(&["nodes"])).await?;
    let is_named = nodes.iter().any(|node| node.name == subject);
    let prefix = subject.to_ascii_lowercase();
    nodes.retain(|node| if is_named { node.name == subject } else { node.id.starts_with(&prefix) });
    match <[api::Node; 1]>::try_from(nodes) {
        Ok([only]) => Ok(only),
        Err(none) if none.is_empty() => Err(Error::Inapplicable(format!(
            "no node is named {subject:?}, or has an id that starts so. `{}` lists the nodes.",
            client.target().command(&["node", "status"], &[])
        ))),
        Err(several) => Err(Error::Ambiguous {
            question: format!("{subject:?} could mean any of these nodes. Name one by its id:"),
            candidates: node::list(&several),
        }),
    }
}
