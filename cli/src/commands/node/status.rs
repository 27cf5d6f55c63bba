//! `drover node status`

use clap::builder::NonEmptyStringValueParser;
use drover_jobspec::runtime::Timestamp;
use drover_proto::api::{Allocation, DrainStatus, Node};
use serde_json::json;

use crate::{
    client::{Client, JobName, Route},
    commands::{age, now, sections},
    describe::{
        allocation::{Phase, addresses, slot},
        node,
    },
    outcome::{Error, Exit},
    terminal::{
        self, Line, Tone, table,
        words::{roughly, short},
    },
};

#[derive(clap::Args)]
pub(crate) struct Status {
    /// The node's name, or the start of its id [default: every node]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    node: Option<String>,
    /// Print the API's records as JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub(super) async fn execute(self, client: &Client) -> Result<Exit, Error> {
        let Some(subject) = &self.node else {
            let mut nodes: Vec<Node> = client.get(&Route::new(&["nodes"]).with("resources", true)).await?;
            nodes.sort_by(|a, b| a.name.cmp(&b.name));
            if self.json { terminal::print_json(&nodes) } else { terminal::print(&node::list(&nodes)) }?;
            return Ok(Exit::Success);
        };
        let id = super::find(client, subject).await?.id;
        let node: Node = client.get(&Route::new(&["node", &id])).await?;
        let mut live: Vec<Allocation> = client.get(&Route::new(&["node", &id, "allocations"])).await?;
        live.retain(|allocation| !allocation.client_status.has_ended());
        live.sort_by(|a, b| a.name.cmp(&b.name));
        if self.json {
            terminal::print_json(&json!({"Node": node, "Allocations": live}))?;
        } else {
            let now = now();
            terminal::print(&sections([facts(&node, now), room(&node, &live), allocations(&live, now)]))?;
        }
        Ok(Exit::Success)
    }
}

fn facts(node: &Node, now: Timestamp) -> Vec<Line> {
    let volumes = node.host_volumes.values().map(|volume| {
        format!("{}={}{}", volume.name, volume.path, if volume.read_only { " (read-only)" } else { "" })
    });
    let networks = node.host_networks.values().map(|network| format!("{}={}", network.name, network.cidr));
    let facts = [
        ("id", node.id.clone()),
        ("address", node.address.clone()),
        ("datacenter", node.datacenter.clone()),
        ("pool", node.node_pool.clone()),
        ("class", node.node_class.clone()),
        ("drivers", listed(node.drivers.keys().cloned())),
        ("meta", listed(node.meta.iter().map(|(key, value)| format!("{key}={value}")))),
        ("host volumes", listed(volumes)),
        ("host networks", listed(networks)),
        ("drain", drain(node, now).unwrap_or_default()),
    ];
    let given = facts.into_iter().filter(|(_, value)| !value.is_empty());
    let rows = given.map(|(name, value)| [Line::new(Tone::Faint, name).indented(1), Line::plain(value)]);
    [vec![Line::new(Tone::Strong, &node.name).then("  ").join(node::state(node))], table(["", ""], rows)]
        .concat()
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn drain(node: &Node, now: Timestamp) -> Option<String> {
    let last = node.last_drain.as_ref()?;
    let deadline = node.drain_strategy.as_ref().and_then(|strategy| strategy.force_deadline);
    Some(match (last.status, deadline) {
        (DrainStatus::Draining, Some(at)) => {
            format!("in progress; its deadline is in {}", roughly(at.0.since(now)))
        }
        (DrainStatus::Draining, None) => "in progress, with no deadline".to_owned(),
        (status, _) => format!("{status}, {} ago", roughly(now.since(last.updated_at.0))),
    })
}

fn room(node: &Node, live: &[Allocation]) -> Vec<Line> {
    let (has, kept) = (
        node.node_resources.clone().unwrap_or_default(),
        node.reserved_resources.clone().unwrap_or_default(),
    );
    let held = || live.iter().filter_map(|allocation| allocation.allocated_resources.as_ref());
    let tasks = || held().flat_map(|resources| resources.tasks.values());
    let cpu = tasks().map(|task| task.cpu.cpu_shares).fold(0, u64::saturating_add);
    let memory = tasks().map(|task| task.memory.memory_mb).fold(0, u64::saturating_add);
    let disk = held().map(|resources| resources.shared.disk_mb).fold(0, u64::saturating_add);
    let rows = [
        ("cpu (MHz)", has.cpu.cpu_shares, kept.cpu.cpu_shares, cpu),
        ("memory (MiB)", has.memory.memory_mb, kept.memory.memory_mb, memory),
        ("disk (MiB)", has.disk.disk_mb, kept.disk.disk_mb, disk),
    ];
    let row = |(name, total, reserved, allocated): (&str, u64, u64, u64)| {
        let free = total.saturating_sub(reserved).saturating_sub(allocated);
        let [total, reserved, allocated, free] = [total, reserved, allocated, free].map(Line::plain);
        [Line::plain(name), total, reserved, allocated, free]
    };
    table(["RESOURCE", "TOTAL", "RESERVED", "ALLOCATED", "FREE"], rows.map(row))
}

fn allocations(live: &[Allocation], now: Timestamp) -> Vec<Line> {
    let row = |a: &Allocation| {
        [
            Line::new(Tone::Strong, JobName::new(&a.namespace, &a.job_id)),
            Line::plain(slot(a)),
            Line::plain(short(&a.id)),
            Phase::of(a).line(),
            age(now, a.create_time),
            Line::new(Tone::Command, addresses(a)),
        ]
    };
    table(["JOB", "ALLOCATION", "ID", "STATUS", "CREATED", "ADDRESS"], live.iter().map(row))
}
