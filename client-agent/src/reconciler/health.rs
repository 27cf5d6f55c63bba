//! The verdict that a deployment waits for.

use drover_jobspec::{
    HealthCheck, OnUpdate, Task, TaskGroup,
    runtime::{Assignment, CheckState, DeploymentId, Health, TaskEventKind, Timestamp, Verdict},
};
use serde::{Deserialize, Serialize};

use super::{
    action::Plan,
    checks::declared,
    lifecycle::{Rank, rank},
    saved::Facts,
    task::TaskFacts,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Probation {
    deployment: DeploymentId,
    since: Timestamp,
    healthy_since: Option<Timestamp>,
    pub verdict: Option<Verdict>,
}

pub(super) fn judge(assignment: &Assignment, group: &TaskGroup, facts: &mut Facts, plan: &mut Plan) {
    let (now, update) = (plan.now, &group.update);
    let Some(deployment) = assignment.probation else { return };
    let fresh = Probation { deployment, since: now, healthy_since: None, verdict: None };
    let mut probation = facts.probation.filter(|it| it.deployment == deployment).unwrap_or(fresh);
    if probation.verdict.is_none()
        && update.health_check != HealthCheck::Manual
        && facts.stop_ordered.is_none()
    {
        let fault = fault(group, facts);
        probation.healthy_since = fault.is_none().then(|| probation.healthy_since.unwrap_or(now));
        let health = if facts.tasks.values().any(|task| task.status.failed) {
            Some(Health::Unhealthy)
        } else if probation
            .healthy_since
            .is_some_and(|it| plan.reached(it + update.min_healthy_time.to_std()))
        {
            Some(Health::Healthy)
        } else if plan.reached(probation.since + update.healthy_deadline.to_std()) {
            explain(group, fault, facts, now);
            Some(Health::Unhealthy)
        } else {
            None
        };
        probation.verdict = health.map(|health| Verdict { deployment, health, at: now });
    }
    facts.probation = Some(probation);
}

/// The first thing that keeps the allocation from being healthy.
struct Fault {
    /// `None` for the group as a whole.
    task: Option<String>,
    what: String,
}

fn fault(group: &TaskGroup, facts: &Facts) -> Option<Fault> {
    let is_well = |name| facts.tasks.get(name).is_some_and(|it| it.is_running() || it.has_succeeded());
    if let Some(task) = group.tasks.iter().find(|task| rank(task) != Rank::Poststop && !is_well(&task.name)) {
        return Some(Fault { task: Some(task.name.clone()), what: "the task was not running".to_owned() });
    }
    // A hook that has finished, or whose turn is yet to come, can't answer.
    let runs = |task: &Task| facts.tasks.get(&task.name).is_some_and(TaskFacts::is_running);
    let failing = declared(group)
        .filter(|it| it.owner.is_none_or(runs))
        .filter(|_| group.update.health_check == HealthCheck::Checks)
        .find(|it| facts.checks.get(&it.key).copied().unwrap_or_default() > tolerated(&it.check.on_update))?
        .key;
    let what = format!("{} of service {} was not passing", failing.check, failing.service);
    Some(Fault { task: failing.task, what })
}

/// The worst state in which a check holds up no deployment.
fn tolerated(on_update: &OnUpdate) -> CheckState {
    match on_update {
        OnUpdate::Ignore => CheckState::Critical,
        OnUpdate::IgnoreWarnings => CheckState::Warning,
        OnUpdate::RequireHealthy | OnUpdate::Other(_) => CheckState::Passing,
    }
}

fn explain(group: &TaskGroup, fault: Option<Fault>, facts: &mut Facts, now: Timestamp) {
    let (minimum, deadline) = (group.update.min_healthy_time, group.update.healthy_deadline);
    let too_brief = || Fault { task: None, what: format!("it had not been healthy for {minimum}") };
    let Fault { task, what } = fault.unwrap_or_else(too_brief);
    let reason = format!("{what} at the healthy_deadline of {deadline}");
    for (name, known) in &mut facts.tasks {
        if task.as_ref().map_or(known.is_running(), |task| task == name) {
            known.note(now, TaskEventKind::Unhealthy { reason: reason.clone() });
        }
    }
}
