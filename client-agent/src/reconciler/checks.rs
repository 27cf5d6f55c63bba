//! When each of an allocation's checks runs, what state it is in, and when it calls for a restart.

use std::{collections::BTreeMap, time::Duration};

use drover_jobspec::{
    Check, CheckType, Service, Task, TaskGroup,
    runtime::{CheckKey, CheckState, Timestamp},
};

use super::{Action, Probe, RETRY, Subject, action::Plan, saved::Facts, task::Restart};

const SHORTEST_PAUSE: Duration = Duration::from_millis(5);

/// One check of one service.
pub(crate) struct Declared<'a> {
    pub key: CheckKey,
    pub owner: Option<&'a Task>,
    pub service: &'a Service,
    pub check: &'a Check,
}

pub(crate) fn declared(group: &TaskGroup) -> impl Iterator<Item = Declared<'_>> {
    group.all_services().flat_map(|(owner, service)| {
        let keys = service.check_keys(owner.map(|task| task.name.as_str()));
        keys.zip(&service.checks).map(move |(key, check)| Declared { key, owner, service, check })
    })
}

/// The checks whose tasks are up.
#[derive(Clone, Debug, Default)]
pub(super) struct Checks(BTreeMap<CheckKey, Schedule>);

#[derive(Clone, Debug)]
struct Schedule {
    since: Timestamp,
    due: Timestamp,
    has_passed: bool,
    answer: Option<CheckState>,
    /// How many results in a row were critical, or were not.
    failures: i64,
    successes: i64,
    /// Since when `check_restart` has counted against it.
    failing_since: Option<Timestamp>,
}

impl Checks {
    pub(super) fn is_active(&self, key: &CheckKey) -> bool {
        self.0.contains_key(key)
    }

    /// An answer about an earlier run of the task, or an earlier form of the check, says nothing.
    pub(super) fn answer(&mut self, probe: &Probe, result: CheckState) {
        if let Some(schedule) = self.0.get_mut(&probe.check).filter(|it| it.since <= probe.asked_at) {
            schedule.answer = Some(result);
        }
    }

    pub(super) fn forget_changed(&mut self, old: &TaskGroup, new: &TaskGroup, facts: &mut Facts) {
        let new: BTreeMap<_, _> = declared(new).map(|it| (it.key.clone(), it.aim())).collect();
        for it in declared(old).filter(|it| new.get(&it.key) != Some(&it.aim())) {
            self.forget(&it.key, facts);
        }
    }

    pub(super) fn step(
        &mut self,
        group: &TaskGroup,
        facts: &mut Facts,
        subject: impl Fn() -> Subject,
        plan: &mut Plan,
    ) {
        let now = plan.now;
        for declared in declared(group) {
            let Declared { key, owner, service, check } = &declared;
            let status = |task: &str| facts.tasks.get(task).map(|it| &it.status);
            if facts.ending.is_some() || !service.is_backed(*owner, group, status) {
                self.forget(key, facts);
                continue;
            }
            let known = facts.checks.get(key).copied();
            let started_at = declared.tasks(group).filter_map(|task| status(&task.name)?.started_at).max();
            let state = facts.checks.entry(key.clone()).or_insert_with(|| initial_state(check));
            let schedule = self.0.entry(key.clone()).or_insert_with(|| Schedule::new(check, known, now));
            if let Some(result) = schedule.answer.take() {
                *state = schedule.count(result, check, now).unwrap_or(*state);
                if schedule.calls_for_restart(*state, check, started_at.unwrap_or(now), now) {
                    declared.restart_tasks(group, facts, plan);
                    self.0.remove(key);
                    continue;
                }
            }
            if plan.reached(schedule.due) {
                // In case no answer comes.
                schedule.due = now + check.timeout.to_std() + RETRY;
                plan.wake_at(schedule.due);
                let probe = Probe { id: plan.id, check: key.clone(), asked_at: now };
                plan.actions.push(Action::Probe { subject: subject(), probe });
            }
        }
    }

    fn forget(&mut self, key: &CheckKey, facts: &mut Facts) {
        self.0.remove(key);
        facts.checks.remove(key);
    }
}

impl<'a> Declared<'a> {
    /// The task that it is about, if the job names one.
    pub(crate) fn task(&self) -> Option<&'a str> {
        let named =
            [&self.check.task_name, &self.service.task_name].into_iter().find(|name| !name.is_empty());
        named.or(self.owner.map(|task| &task.name)).map(String::as_str)
    }

    /// All that its results depend on, beyond its key.
    fn aim(&self) -> (&'a str, &'a str, &'a Check) {
        (&self.service.address, &self.service.task_name, self.check)
    }

    /// Those that `check_restart` restarts.
    fn tasks(&self, group: &'a TaskGroup) -> impl Iterator<Item = &'a Task> {
        group.tasks.iter().filter(|it| self.task().map_or(!it.is_proxy(), |name| name == it.name))
    }

    fn restart_tasks(&self, group: &'a TaskGroup, facts: &mut Facts, plan: &mut Plan) {
        let reason = format!("{} of service {} kept failing", self.key.check, self.key.service);
        for task in self.tasks(group) {
            if let Some(known) = facts.tasks.get_mut(&task.name).filter(|it| it.is_running()) {
                known.want_restart(Restart::Unhealthy, reason.clone(), plan.now);
            }
        }
        plan.wake_at(plan.now);
    }
}

fn initial_state(check: &Check) -> CheckState {
    CheckState::named(&check.initial_status).unwrap_or_default()
}

impl Schedule {
    /// `known` is its state under an earlier agent. A check that starts out passing is given an interval.
    fn new(check: &Check, known: Option<CheckState>, now: Timestamp) -> Self {
        let has_passed = known.unwrap_or_else(|| initial_state(check)) == CheckState::Passing;
        let due = if has_passed && known.is_none() { now + check.interval.to_std() } else { now };
        Self { since: now, due, has_passed, answer: None, failures: 0, successes: 0, failing_since: None }
    }

    /// Returns the check's new state, once enough results in a row agree.
    fn count(&mut self, result: CheckState, check: &Check, now: Timestamp) -> Option<CheckState> {
        self.has_passed |= result == CheckState::Passing;
        self.due = now + self.pause(check, now);
        if result != CheckState::Critical {
            (self.failures, self.successes) = (0, self.successes.saturating_add(1));
            return (self.successes >= check.success_before_passing).then_some(result);
        }
        (self.failures, self.successes) = (self.failures.saturating_add(1), 0);
        if self.failures >= check.failures_before_critical {
            return Some(CheckState::Critical);
        }
        // One that has never passed is not made better by failing.
        (self.has_passed && (1..=self.failures).contains(&check.failures_before_warning))
            .then_some(CheckState::Warning)
    }

    /// `limit` counts intervals and not results, since a task that is starting is checked more often.
    fn calls_for_restart(
        &mut self,
        state: CheckState,
        check: &Check,
        started_at: Timestamp,
        now: Timestamp,
    ) -> bool {
        let Some(restart) = check.check_restart.as_ref().filter(|it| it.limit > 0) else { return false };
        let least = if restart.ignore_warnings { CheckState::Critical } else { CheckState::Warning };
        let counts =
            state >= least && self.since.max(started_at) + restart.grace.unwrap_or_default().to_std() <= now;
        self.failing_since = counts.then(|| self.failing_since.unwrap_or(now));
        let patience =
            check.interval.to_std().saturating_mul((restart.limit - 1).try_into().unwrap_or(u32::MAX));
        self.failing_since.is_some_and(|since| since + patience <= now)
    }

    /// A task that is starting is noticed within a quarter of the time that it took.
    fn pause(&self, check: &Check, now: Timestamp) -> Duration {
        let eager = if self.has_passed { Duration::MAX } else { now.since(self.since) / 4 };
        // A script costs a process.
        let shortest =
            if check.check_type == CheckType::Script { 20 * SHORTEST_PAUSE } else { SHORTEST_PAUSE };
        check.interval.to_std().min(eager).max(shortest)
    }
}
