//! The whole cluster on one screen.

use std::collections::BTreeMap;

use drover_jobspec::runtime::Timestamp;
use drover_proto::api::{
    Allocation, Deployment, DeploymentStatus, GroupSummary, JobStatus, JobStub, Node, RaftConfiguration,
    RaftServer,
};
use serde::Serialize;

use crate::{
    client::{Client, JobName, RequestError, Route},
    commands::{age, sections},
    describe::{
        allocation::{label, overdue},
        deployment::awaits_promotion,
        node,
    },
    terminal::{Line, Tone, table},
};

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Overview {
    jobs: Vec<JobStub>,
    /// Only the active ones.
    deployments: Vec<Deployment>,
    /// What is left of purged jobs.
    stopping: Vec<Allocation>,
    nodes: Vec<Node>,
    servers: Vec<RaftServer>,
}

impl Overview {
    pub(super) async fn read(client: &Client) -> Result<Self, RequestError> {
        let list = |kind| Route::new(&[kind]).with("namespace", client.target().namespace_or_all());
        let mut overview = Self {
            jobs: client.get(&list("jobs")).await?,
            deployments: client.get(&list("deployments")).await?,
            stopping: client.get(&list("allocations").with("purged", true)).await?,
            nodes: client.get(&Route::new(&["nodes"]).with("resources", true)).await?,
            servers: client
                .get::<RaftConfiguration>(&Route::new(&["operator", "raft", "configuration"]))
                .await?
                .servers,
        };
        overview.deployments.retain(|deployment| !deployment.status.has_ended());
        overview.stopping.retain(|allocation| allocation.job_purged && !allocation.client_status.has_ended());
        overview.nodes.sort_by(|a, b| a.name.cmp(&b.name));
        overview.servers.sort_by(|a, b| a.node.cmp(&b.node));
        Ok(overview)
    }

    pub(super) fn lines(&self, now: Timestamp) -> Vec<Line> {
        let none = || vec![Line::plain("No jobs. Submit one with `drover run FILE`.")];
        sections([
            if self.jobs.is_empty() { none() } else { self.jobs(now) },
            self.stopping(),
            node::list(&self.nodes),
            self.servers(),
        ])
    }

    fn jobs(&self, now: Timestamp) -> Vec<Line> {
        let rollouts: BTreeMap<_, _> =
            self.deployments.iter().map(|d| (JobName::new(&d.namespace, &d.job_id), d)).collect();
        let row = |job: &JobStub| {
            let name = JobName::new(&job.namespace, &job.id);
            let total = |part: fn(&GroupSummary) -> u64| {
                job.job_summary.summary.values().map(part).fold(0, u64::saturating_add)
            };
            let some = |tone, total: u64| if total == 0 { Line::blank() } else { Line::new(tone, total) };
            [
                Line::new(Tone::Strong, &name),
                Line::plain(&job.job_type).then(match (job.parameterized_job, job.periodic) {
                    (true, _) => "/parameterized",
                    (_, true) => "/periodic",
                    _ => "",
                }),
                super::job::state(job.status, job.stop),
                Line::plain(total(|group| group.running)),
                some(Tone::Plain, total(|group| group.starting)),
                some(Tone::Warning, total(|group| group.queued)),
                some(Tone::Bad, total(|group| group.failed)),
                age(now, job.submit_time),
                rollouts.get(&name).map(|deployment| rollout(deployment)).unwrap_or_default(),
            ]
        };
        table(
            ["JOB", "TYPE", "STATUS", "RUNNING", "STARTING", "QUEUED", "FAILED", "SUBMITTED", "ROLLOUT"],
            self.jobs.iter().filter(|job| job.parent_id.is_empty() || job.status != JobStatus::Dead).map(row),
        )
    }

    fn stopping(&self) -> Vec<Line> {
        let row = |a: &Allocation| {
            [
                Line::plain(JobName::new(&a.namespace, &a.job_id)),
                label(a),
                Line::plain(&a.node_name),
                overdue(a).unwrap_or_default(),
            ]
        };
        table(["PURGED JOB", "STILL STOPPING", "NODE", "WHY"], self.stopping.iter().map(row))
    }

    fn servers(&self) -> Vec<Line> {
        let row = |server: &RaftServer| {
            // Membership does not say whether the others are up, so they get no word.
            let role = Line::new(Tone::Good, if server.leader { "leader" } else { "" });
            let name = server.node.strip_suffix(".global").unwrap_or(&server.node);
            [Line::new(Tone::Strong, name), Line::plain(&server.address), role]
        };
        table(["SERVER", "ADDRESS", "ROLE"], self.servers.iter().map(row))
    }
}

fn rollout(deployment: &Deployment) -> Line {
    match deployment.status {
        DeploymentStatus::Paused => Line::new(Tone::Warning, "paused"),
        _ if awaits_promotion(deployment) => Line::new(Tone::Warning, "awaits promotion"),
        _ => Line::plain("in progress"),
    }
}
