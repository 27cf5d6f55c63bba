//! One job, all that it owns, and why anything is amiss.

use std::collections::BTreeMap;

use drover_jobspec::runtime::Timestamp;
use drover_proto::api::{
    self, Allocation, CheckResult, Deployment, DeploymentStatus, GroupSummary, JobStub, Reason,
    ServiceRegistration,
};
use futures_util::future::join_all;
use serde::Serialize;
use serde_json::Value;

use crate::{
    client::{Client, DeclaredGroup, DeclaredJob, JobName, Target},
    commands::{age, sections},
    describe::{
        allocation::{self, Phase, addresses, endpoint, is_canary, is_live, label, slot},
        deployment::{awaits_promotion, progress},
        parent, why,
    },
    outcome::Error,
    terminal::{
        Line, Tone, table,
        words::{count, short},
    },
};

const MAX_ENDED_SHOWN: usize = 5;
const MAX_EXPLAINED: usize = 10;
const MAX_CHILDREN_SHOWN: usize = 10;

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct JobStatus {
    #[serde(skip)]
    name: JobName,
    /// `None` if it was purged, and some of it is still stopping.
    #[serde(skip)]
    declared: Option<DeclaredJob>,
    job: Value,
    deployment: Option<Deployment>,
    allocations: Vec<Allocation>,
    services: Vec<ServiceRegistration>,
    /// Newest first.
    children: Vec<JobStub>,
    reasons: Vec<Reason>,
    /// By allocation.
    failing_checks: BTreeMap<String, Vec<CheckResult>>,
}

impl JobStatus {
    pub(crate) async fn read(client: &Client, name: JobName) -> Result<Self, Error> {
        let job: Value = client.find(&name.route()).await?.unwrap_or_default();
        let mut allocations: Vec<Allocation> =
            client.get(&name.all_allocations().with("resources", true)).await?;
        allocations.retain(|allocation| allocation.job_id == name.id);
        if job.is_null() && allocations.iter().all(|allocation| allocation.client_status.has_ended()) {
            return Err(client.no_such_job(&name).await);
        }
        let declared: Option<DeclaredJob> = api::decode(job.to_string().as_bytes()).unwrap_or_default();
        let is_parent = declared.as_ref().is_some_and(DeclaredJob::is_parent);
        Ok(Self {
            deployment: client.find(&name.route_to("deployment")).await?.flatten(),
            services: client.find(&name.route_to("services")).await?.flatten().unwrap_or_default(),
            children: if is_parent { client.children(&name).await? } else { Vec::new() },
            reasons: client.find::<api::Why>(&name.route_to("why")).await?.unwrap_or_default().reasons,
            failing_checks: failing_checks(client, &allocations).await,
            name,
            declared,
            job,
            allocations,
        })
    }

    pub(super) fn lines(&self, target: &Target, now: Timestamp) -> Vec<Line> {
        sections([
            vec![self.headline(now)],
            self.children(now),
            self.groups(),
            self.rollout(target),
            self.allocations(now),
            self.services(),
            self.problems(target),
        ])
    }

    /// Only what is amiss.
    pub(crate) fn why(&self, target: &Target, now: Timestamp) -> Vec<Line> {
        let mut problems = self.problems(target);
        if problems.is_empty() {
            problems.push(Line::new(Tone::Good, "Nothing is amiss."));
        }
        sections([vec![self.headline(now)], problems])
    }

    /// The scheduler's reasons, and what failing checks have answered, which only the agents know.
    fn problems(&self, target: &Target) -> Vec<Line> {
        let mut lines = why::lines(&self.reasons);
        for a in &self.allocations {
            let failing = self.failing_checks.get(&a.id).into_iter().flatten();
            lines.extend(failing.map(|check| label(a).then("  ").join(allocation::failing_check(check))));
        }
        lines.extend(self.declared.as_ref().and_then(|job| parent::advice(job, &self.name, target)));
        lines
    }

    fn headline(&self, now: Timestamp) -> Line {
        let name = Line::new(Tone::Strong, &self.name).then("  ");
        let Some(DeclaredJob { standing, kind, .. }) = &self.declared else {
            return name.and(Tone::Warning, "purged, and still stopping");
        };
        name.join(state(standing.status, standing.stop))
            .then(format!("  {kind}, version {}, ", standing.version))
            .and(Tone::Faint, "submitted ")
            .join(age(now, standing.submit_time))
    }

    fn groups(&self) -> Vec<Line> {
        let Some(job) = self.declared.as_ref().filter(|job| !job.standing.stop && !job.is_parent()) else {
            return Vec::new();
        };
        let row = |group: &DeclaredGroup| {
            let own = || self.allocations.iter().filter(|allocation| allocation.task_group == group.name);
            let up = own().filter(|allocation| runs(allocation)).count() as u64;
            let finished = own().filter(|allocation| Phase::of(allocation) == Phase::Finished).count();
            let tone = if up < group.count && !job.is_finite() { Tone::Warning } else { Tone::Good };
            [
                Line::plain(&group.name),
                Line::plain(group.count).then(if job.is_per_node() { " per node" } else { "" }),
                Line::new(tone, up),
                if job.is_finite() { Line::plain(finished) } else { Line::blank() },
            ]
        };
        table(["GROUP", "COUNT", "RUNNING", "FINISHED"], job.task_groups.iter().map(row))
    }

    fn children(&self, now: Timestamp) -> Vec<Line> {
        let row = |child: &JobStub| {
            let total = |part: fn(&GroupSummary) -> u64| {
                child.job_summary.summary.values().map(part).fold(0, u64::saturating_add)
            };
            let failed = total(|group| group.failed);
            [
                Line::plain(&child.id),
                state(child.status, child.stop),
                Line::plain(total(|group| group.running)),
                Line::plain(total(|group| group.complete)),
                if failed == 0 { Line::blank() } else { Line::new(Tone::Bad, failed) },
                age(now, child.submit_time),
            ]
        };
        let headings = ["CHILD", "STATUS", "RUNNING", "FINISHED", "FAILED", "CREATED"];
        let mut lines = table(headings, self.children.iter().take(MAX_CHILDREN_SHOWN).map(row));
        if self.children.len() > MAX_CHILDREN_SHOWN {
            let more = count(self.children.len() - MAX_CHILDREN_SHOWN, "older job");
            lines.push(Line::new(Tone::Faint, format!("and {more}, which --json lists")));
        }
        lines
    }

    fn rollout(&self, target: &Target) -> Vec<Line> {
        let Some(deployment) = &self.deployment else { return Vec::new() };
        let (tone, next): (_, Option<&[&str]>) = match deployment.status {
            DeploymentStatus::Successful => (Tone::Good, None),
            DeploymentStatus::Failed => (Tone::Bad, None),
            DeploymentStatus::Cancelled => (Tone::Faint, None),
            DeploymentStatus::Paused => (Tone::Warning, Some(&["deployment", "resume"])),
            _ if awaits_promotion(deployment) => (Tone::Warning, Some(&["promote"])),
            _ => (Tone::Plain, None),
        };
        let headline = Line::plain(format!("Rollout of version {} ", deployment.job_version))
            .and(Tone::Faint, format!("({})", short(&deployment.id)))
            .then(": ")
            .and(tone, &deployment.status_description);
        let bars = if deployment.status.has_ended() { Vec::new() } else { progress(deployment) };
        let next = next
            .map(|verb| Line::plain("To go on: ").and(Tone::Command, target.command_for(verb, &self.name)));
        [vec![headline], bars, Vec::from_iter(next)].concat()
    }

    fn allocations(&self, now: Timestamp) -> Vec<Line> {
        let (mut ended, mut shown): (Vec<_>, Vec<_>) =
            self.allocations.iter().partition(|a| a.client_status.has_ended());
        allocation::sort(&mut shown);
        ended.sort_by_key(|allocation| std::cmp::Reverse(allocation.modify_index));
        shown.extend(ended.iter().take(MAX_ENDED_SHOWN));
        let row = |a: &Allocation| {
            let restarts = a.task_states.values().map(|task| u64::from(task.restarts)).sum::<u64>();
            let canary = if is_canary(a) && is_live(a) { " (canary)" } else { "" };
            [
                Line::plain(slot(a)),
                Line::plain(short(&a.id)),
                Line::plain(&a.node_name),
                if a.job_purged { Line::new(Tone::Faint, "purged") } else { Line::plain(a.job_version) },
                Phase::of(a).line().and(Tone::Faint, canary),
                if restarts == 0 { Line::blank() } else { Line::new(Tone::Warning, restarts) },
                age(now, a.create_time),
                if is_live(a) { Line::new(Tone::Command, addresses(a)) } else { Line::blank() },
            ]
        };
        let headings = ["ALLOCATION", "ID", "NODE", "VERSION", "STATUS", "RESTARTS", "CREATED", "ADDRESS"];
        let mut lines = table(headings, shown.into_iter().map(row));
        if ended.len() > MAX_ENDED_SHOWN {
            let more = count(ended.len() - MAX_ENDED_SHOWN, "older allocation");
            lines.push(Line::new(Tone::Faint, format!("and {more}, which --json lists")));
        }
        lines
    }

    fn services(&self) -> Vec<Line> {
        let row = |service: &ServiceRegistration| {
            let address = endpoint(&service.address, service.port);
            let tone = if service.health == "passing" { Tone::Good } else { Tone::Warning };
            let [name, address, allocation, tags] =
                [service.service_name.clone(), address, short(&service.alloc_id), service.tags.join(",")]
                    .map(Line::plain);
            [name, address, allocation, Line::new(tone, &service.health), tags]
        };
        table(["SERVICE", "ADDRESS", "ALLOCATION", "HEALTH", "TAGS"], self.services.iter().map(row))
    }
}

pub(super) fn state(status: api::JobStatus, stopped: bool) -> Line {
    match status {
        api::JobStatus::Dead if stopped => Line::new(Tone::Faint, "stopped"),
        _ if stopped => Line::new(Tone::Warning, "stopping"),
        api::JobStatus::Dead => Line::new(Tone::Faint, "ended"),
        api::JobStatus::Running => Line::new(Tone::Good, status),
        _ => Line::new(Tone::Warning, status),
    }
}

fn runs(allocation: &Allocation) -> bool {
    is_live(allocation) && allocation.client_status == api::ClientStatus::Running
}

/// Asks about a bounded number, those not known to be healthy first.
async fn failing_checks(client: &Client, allocations: &[Allocation]) -> BTreeMap<String, Vec<CheckResult>> {
    let mut running: Vec<_> = allocations.iter().filter(|allocation| runs(allocation)).collect();
    running.sort_by_key(|allocation| Phase::of(allocation) == Phase::Healthy);
    let asked =
        running.into_iter().take(MAX_EXPLAINED).map(async |a| (a.id.clone(), client.failing_checks(a).await));
    join_all(asked).await.into_iter().filter(|(_, failing)| !failing.is_empty()).collect()
}
