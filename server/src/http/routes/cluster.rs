//! The servers themselves, and the collection of garbage.

use axum::{extract::State, http::StatusCode, response::IntoResponse};
use drover_proto::api;
use drover_state::Garbage;
use serde_json::json;

use crate::{
    cluster::{Consistency, Member, Sweep},
    http::{
        Api,
        params::{Params, REGION},
        reply::{self, Answer},
        view,
    },
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Asked for a current answer, it confirms with a quorum that the leader still leads.
pub(super) async fn leader(State(api): State<Api>, params: Params) -> Answer {
    api.cluster.read(params.consistency()?).await?;
    reply::json(&params, &api.cluster.leader().map(|leader| leader.address).unwrap_or_default())
}

pub(super) async fn peers(State(api): State<Api>, params: Params) -> Answer {
    let voters = api.cluster.members().into_iter().filter(|member| member.voter);
    reply::list(&params, voters.map(|member| member.address))
}

pub(super) async fn raft_configuration(State(api): State<Api>, params: Params) -> Answer {
    let index = api.cluster.read(params.consistency()?).await?.index().0;
    let server = |member: Member| api::RaftServer {
        id: member.id.to_string(),
        node: full_name(&member),
        address: member.address,
        leader: member.leader,
        voter: member.voter,
        raft_protocol: "3".into(),
    };
    let servers = api.cluster.members().into_iter().map(server).collect();
    reply::json(&params, &api::RaftConfiguration { servers, index })
}

pub(super) async fn members(State(api): State<Api>, params: Params) -> Answer {
    let members = api.cluster.members().iter().map(member).collect();
    reply::json(
        &params,
        &api::Members { server_name: api.cluster.me().name, server_region: REGION.into(), members },
    )
}

pub(super) async fn this_server(State(api): State<Api>, params: Params) -> Answer {
    let (me, state) = (api.cluster.me(), api.cluster.read(Consistency::Stale).await?);
    let leader = api.cluster.leader().map(|leader| leader.address).unwrap_or_default();
    let description = json!({
        "config": {
            "NodeName": me.name,
            "Region": REGION,
            "Version": { "Version": VERSION },
            "UI": { "Enabled": false, "ShowCLIHints": false },
        },
        // Prometheus asks Consul's agent for this, by the same path.
        "Config": { "Datacenter": view::consul::datacenters(&state).first().unwrap_or(&"dc1") },
        "member": member(&me),
        "stats": { "nomad": { "server": "true", "leader": me.leader.to_string(), "leader_addr": leader } },
    });
    reply::json(&params, &description)
}

/// It asks no other server, so it answers at once.
pub(super) async fn health(State(api): State<Api>, params: Params) -> Answer {
    let (status, message) = match api.cluster.leader() {
        Some(_) => (StatusCode::OK, "ok"),
        None => (StatusCode::SERVICE_UNAVAILABLE, "no leader"),
    };
    let verdict = json!({ "server": { "ok": status.is_success(), "message": message } });
    Ok((status, reply::json(&params, &verdict)?).into_response())
}

pub(super) async fn regions(params: Params) -> Answer {
    reply::list(&params, [REGION])
}

fn full_name(member: &Member) -> String {
    format!("{}.{REGION}", member.name)
}

fn member(member: &Member) -> api::Member {
    let (host, port) = member.address.rsplit_once(':').unwrap_or((&member.address, ""));
    let tags = [("id", member.id.to_string()), ("region", REGION.into()), ("port", port.into())];
    api::Member {
        name: full_name(member),
        addr: host.trim_matches(['[', ']']).into(),
        port: port.parse().unwrap_or(0),
        // Servers don't gossip, so all that one knows of another is that it is a member.
        status: "alive".into(),
        tags: tags.into_iter().map(|(name, value)| (name.into(), value)).collect(),
    }
}

pub(super) async fn collect(State(api): State<Api>, params: Params) -> Answer {
    let dry_run = params.flag("dry_run")?;
    // Only a state from before the sweep has the names of the jobs.
    let before = api.cluster.read(Consistency::Linearizable).await?;
    let mut collected = api::Collected { dry_run, ..Default::default() };
    for garbage in api.cluster.collect(if dry_run { Sweep::DryRun } else { Sweep::Remove }).await? {
        match garbage {
            Garbage::Job(job) => collected.jobs.extend(before.job(job).map(|job| api::CollectedJob {
                namespace: job.name.namespace.clone(),
                id: job.name.id.clone(),
            })),
            Garbage::Deployment(id) => collected.deployments.push(id.to_string()),
            Garbage::Evaluation(id) => collected.evaluations.push(id.to_string()),
            Garbage::Allocation(id) => collected.allocations.push(id.to_string()),
            Garbage::Node(id) => collected.nodes.push(id.to_string()),
        }
    }
    reply::json(&params, &collected)
}
