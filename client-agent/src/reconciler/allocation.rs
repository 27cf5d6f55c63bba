//! One look at one allocation: learn from the host, act, and say what is so.

use std::{mem, sync::Arc};

use drover_jobspec::{
    Job, TaskGroup,
    runtime::{AllocId, Progress, Report, Sequence, TaskPhase, Timestamp},
};

use super::{
    Action, Observed, SavedAllocation, Seen, Subject,
    action::Plan,
    checks::Checks,
    health,
    lifecycle::{Lifecycle, Rank, rank},
    saved::Facts,
    silence,
    task::TaskFacts,
};

/// How long after its last task has ended a network is overdue.
const DISMANTLING_MARGIN: std::time::Duration = std::time::Duration::from_secs(5);

#[derive(Clone, Debug)]
pub(super) struct Allocation {
    pub saved: SavedAllocation,
    pub checks: Checks,
    is_unsaved: bool,
    /// The last report of this life.
    reported: Option<Report>,
}

impl Allocation {
    pub(super) fn new(saved: SavedAllocation) -> Self {
        Self { saved, checks: Checks::default(), is_unsaved: false, reported: None }
    }

    /// An update in place. It has nothing to wait for, so no stop can queue behind it.
    pub(super) fn update(&mut self, saved: SavedAllocation, old: Option<&Job>, new: Option<&Job>) {
        if saved.epoch != self.saved.epoch {
            // The restored servers may have forgotten what we told them.
            self.reported = None;
        }
        self.saved = saved;
        let name = &self.saved.assignment.placement.group;
        if let Some((old, new)) = old.and_then(|job| job.group(name)).zip(new.and_then(|job| job.group(name)))
        {
            self.checks.forget_changed(old, new, &mut self.saved.facts);
        }
    }

    /// Returns whether there is now something to report.
    pub(super) fn forget_report(&mut self) -> bool {
        !self.saved.assignment.ended && self.reported.take().is_some()
    }

    pub(super) fn evictable_since(&self) -> Option<Timestamp> {
        let SavedAllocation { assignment, facts, .. } = &self.saved;
        facts.ending.filter(|_| assignment.ended && !facts.evicted)
    }

    /// The allocation whose sticky disk this one has taken or will, and whether that is yet to happen.
    pub(super) fn claim(&self) -> Option<(AllocId, bool)> {
        let SavedAllocation { assignment, facts, .. } = &self.saved;
        let has_started = facts.tasks.values().any(TaskFacts::has_started);
        let from = assignment.placement.inherits.filter(|_| has_started || facts.ending.is_none())?;
        Some((from, !has_started))
    }

    pub(super) fn evict(&mut self) {
        (self.saved.facts.evicted, self.is_unsaved) = (true, true);
    }

    /// For news that comes between two looks.
    pub(super) fn facts_mut(&mut self) -> &mut Facts {
        self.is_unsaved = true;
        &mut self.saved.facts
    }

    pub(super) fn take_unsaved(&mut self) -> Option<SavedAllocation> {
        mem::take(&mut self.is_unsaved).then(|| self.saved.clone())
    }

    /// Returns a report if there is news. Its sequence is left to the caller.
    pub(super) fn step(
        &mut self,
        job: Option<&Arc<Job>>,
        silent_from: Timestamp,
        observed: &Observed,
        plan: &mut Plan,
    ) -> Option<Report> {
        let before = self.saved.facts.clone();
        let group = job.and_then(|job| job.group(&self.saved.assignment.placement.group));
        let mut overdue = None;
        if let Some((job, group)) = job.zip(group) {
            overdue = self.drive(job, group, silent_from, observed, plan);
        } else {
            self.saved.facts.tasks.clear();
            self.saved.facts.ending.get_or_insert(plan.now);
        }
        let SavedAllocation { assignment, facts, .. } = &self.saved;
        sweep(observed, |task| facts.tasks.get(task).is_some_and(TaskFacts::is_launched), plan);
        if facts.tasks.values().all(TaskFacts::is_dead) {
            dismantle(observed, plan);
        }
        if facts.evicted {
            remove_if_still(observed, plan);
        }
        self.is_unsaved |= *facts != before;

        let is_settled =
            facts.tasks.values().filter_map(TaskFacts::unsettled_until).all(|at| plan.reached(at));
        // Once the servers have seen the end, only the end of what they last heard running is news.
        let is_moot = assignment.ended && self.reported.is_none();
        let report = report(facts, observed, overdue, plan);
        (is_settled && !is_moot && self.reported.as_ref() != Some(&report))
            .then(|| self.reported.insert(report).clone())
    }

    /// Returns the step that is overdue, if one is.
    fn drive(
        &mut self,
        job: &Arc<Job>,
        group: &TaskGroup,
        silent_from: Timestamp,
        observed: &Observed,
        plan: &mut Plan,
    ) -> Option<String> {
        let SavedAllocation { assignment, facts, .. } = &mut self.saved;
        let lifecycle = Lifecycle { job, group, assignment, now: plan.now };
        let subject = || Subject { placement: assignment.placement.clone(), job: Arc::clone(job) };
        let mut tasks: Vec<_> = group.tasks.iter().collect();
        tasks.sort_by_key(|task| rank(task));

        facts.tasks.retain(|name, _| group.task(name).is_some());
        for task in &tasks {
            facts.tasks.entry(task.name.clone()).or_insert_with(|| TaskFacts::received(plan.now));
        }
        lifecycle.notice_end(facts);
        for task in &tasks {
            let role = lifecycle.role(task, facts);
            if let Some(known) = facts.tasks.get_mut(&task.name) {
                known.learn(&task.restart_policy, role, observed.task(&task.name), plan.now);
            }
            lifecycle.notice_end(facts);
        }
        silence::heed(group, silent_from, facts, plan);
        lifecycle.withdraw_if_quitting(facts);
        for task in &tasks {
            let order = lifecycle.order(task, facts);
            if let Some(known) = facts.tasks.get_mut(&task.name) {
                known.obey(order, task, group, observed.task(&task.name), subject, plan);
            }
        }
        let successor = assignment
            .successor
            .clone()
            .filter(|it| facts.ending.is_none() && facts.ready_for != Some(it.version));
        plan.actions.extend(successor.map(|successor| Action::Prefetch { id: plan.id, successor }));
        self.checks.step(group, facts, subject, plan);
        health::judge(assignment, group, facts, plan);
        overdue(&lifecycle, facts, observed, plan)
    }
}

/// Clears the host of an allocation that the servers do not know. It needs only the id.
pub(super) fn tear_down(observed: &Observed, plan: &mut Plan) {
    sweep(observed, |_| false, plan);
    dismantle(observed, plan);
    remove_if_still(observed, plan);
}

fn dismantle(observed: &Observed, plan: &mut Plan) {
    if (observed.network || observed.mounts) && !observed.is_alive() {
        plan.actions.push(Action::Dismantle { id: plan.id });
        plan.wake_at(plan.now + super::RETRY);
    }
}

/// The folder goes last, since it is what shows that there was a network.
fn remove_if_still(observed: &Observed, plan: &mut Plan) {
    if observed.folder && !observed.is_alive() && !observed.network {
        plan.actions.push(Action::Remove { id: plan.id });
    }
}

/// Removes what the host has of tasks that are not meant to be there.
fn sweep(observed: &Observed, is_meant: impl Fn(&str) -> bool, plan: &mut Plan) {
    for (task, seen) in observed.tasks.iter().filter(|(task, _)| !is_meant(task)) {
        if seen.is_alive() {
            plan.kill(task);
        } else if seen.cgroup {
            plan.actions.push(Action::Release { id: plan.id, task: task.clone() });
        }
    }
}

fn overdue(lifecycle: &Lifecycle<'_>, facts: &Facts, observed: &Observed, plan: &mut Plan) -> Option<String> {
    let mut step = None;
    for task in &lifecycle.group.tasks {
        let name = &task.name;
        let Some(known) = facts.tasks.get(name).filter(|it| !it.is_dead()) else { continue };
        if let Some(at) = known.overdue_at() {
            let what = match observed.task(name) {
                Seen { container: true, .. } => "container",
                Seen { processes: true, .. } => "killed processes",
                _ => "supervisor",
            };
            step = step.or(plan.reached(at).then(|| format!("the {what} of task {name:?} to exit")));
        } else if let Some(since) = lifecycle.waiting_for_poststop_since(facts)
            && rank(task) == Rank::Poststop
        {
            lifecycle.poststop_deadline(task, facts).map(|at| plan.reached(at));
            let is_late = plan.reached(since + task.kill_timeout.to_std());
            step = step.or(is_late.then(|| format!("poststop task {name:?} to finish")));
        }
    }
    let ended_at = facts
        .tasks
        .values()
        .try_fold(facts.ending, |latest, it| Some(latest.max(Some(it.status.finished_at?))));
    let is_late =
        observed.network && ended_at.flatten().is_some_and(|at| plan.reached(at + DISMANTLING_MARGIN));
    step.or(is_late.then(|| "its network to be removed".to_owned()))
}

fn report(facts: &Facts, observed: &Observed, overdue: Option<String>, plan: &Plan) -> Report {
    let tasks = || facts.tasks.values();
    // Its ports are given to others once it is over, so their mappings must be gone.
    let is_over = tasks().all(TaskFacts::is_dead) && !observed.is_alive() && !observed.network;
    let progress = if is_over && (facts.tasks.is_empty() || tasks().any(|task| task.status.failed)) {
        Progress::Failed
    } else if is_over {
        Progress::Complete
    } else if tasks().any(|task| task.status.phase == TaskPhase::Running) {
        Progress::Running
    } else {
        Progress::Pending
    };
    Report {
        id: plan.id,
        sequence: Sequence::default(),
        progress,
        tasks: facts.tasks.iter().map(|(name, task)| (name.clone(), task.status.clone())).collect(),
        checks: facts.checks.clone(),
        address: observed.address,
        ready_for: facts.ready_for,
        verdict: facts.probation.and_then(|probation| probation.verdict),
        overdue,
    }
}
