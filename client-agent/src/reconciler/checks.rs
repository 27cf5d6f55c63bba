//! When each of an allocation's checks runs, and which of them pass.

use std::{collections::BTreeMap, time::Duration};

use drover_jobspec::{
    Check, Service, Task, TaskGroup,
    runtime::{CheckKey, Timestamp},
};

use super::{Action, Probe, RETRY, Subject, action::Plan, saved::Facts, task::TaskFacts};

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
    answer: Option<bool>,
}

impl Checks {
    pub(super) fn is_active(&self, key: &CheckKey) -> bool {
        self.0.contains_key(key)
    }

    /// An answer about an earlier run of the task, or an earlier form of the check, says nothing.
    pub(super) fn answer(&mut self, probe: &Probe, passed: bool) {
        if let Some(schedule) = self.0.get_mut(&probe.check).filter(|it| it.since <= probe.asked_at) {
            schedule.answer = Some(passed);
        }
    }

    pub(super) fn forget_changed(&mut self, old: &TaskGroup, new: &TaskGroup, facts: &mut Facts) {
        let new: BTreeMap<_, _> = declared(new).map(|it| (it.key, (&it.service.address, it.check))).collect();
        for Declared { key, service, check, .. } in declared(old) {
            if new.get(&key) != Some(&(&service.address, check)) {
                self.0.remove(&key);
                facts.passing.remove(&key);
            }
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
        for Declared { key, owner, check, .. } in declared(group) {
            if !is_up(owner, group, facts) {
                self.0.remove(&key);
                facts.passing.remove(&key);
                continue;
            }
            let has_passed = facts.passing.contains(&key);
            let fresh = Schedule { since: now, due: now, has_passed, answer: None };
            let schedule = self.0.entry(key.clone()).or_insert(fresh);
            if let Some(passed) = schedule.answer.take() {
                schedule.has_passed |= passed;
                schedule.due = now + schedule.pause(check, now);
                if passed {
                    facts.passing.insert(key.clone());
                } else {
                    facts.passing.remove(&key);
                }
            }
            if plan.reached(schedule.due) {
                // In case no answer comes.
                schedule.due = now + check.timeout.to_std() + RETRY;
                plan.wake_at(schedule.due);
                let probe = Probe { id: plan.id, check: key, asked_at: now };
                plan.actions.push(Action::Probe { subject: subject(), probe });
            }
        }
    }
}

impl Schedule {
    /// A task that is starting is noticed within a quarter of the time that it took.
    fn pause(&self, check: &Check, now: Timestamp) -> Duration {
        let eager = if self.has_passed { Duration::MAX } else { now.since(self.since) / 4 };
        check.interval.to_std().min(eager).max(SHORTEST_PAUSE)
    }
}

fn is_up(owner: Option<&Task>, group: &TaskGroup, facts: &Facts) -> bool {
    let runs = |task: &Task| facts.tasks.get(&task.name).is_some_and(TaskFacts::is_running);
    let any_main_runs = || group.tasks.iter().any(|task| task.hook().is_none() && runs(task));
    facts.ending.is_none() && owner.map_or_else(any_main_runs, runs)
}
