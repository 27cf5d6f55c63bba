//! The order in which a group's tasks start and stop.

use std::time::Duration;

use drover_jobspec::{
    Hook, Job, Task, TaskGroup,
    runtime::{Assignment, Desired, TaskEventKind, Timestamp, Withdrawal},
};

use super::{
    saved::Facts,
    task::{Order, Role, TaskFacts},
};

/// Once a stop is ordered, a poststop task has this long, or its `kill_timeout` if that is longer.
const POSTSTOP_LIMIT: Duration = Duration::from_secs(60);

/// Tasks stop in this order, each rank once the ones before it are dead.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Leader,
    Ordinary,
    Sidecar,
    Proxy,
    Poststop,
}

pub(super) fn rank(task: &Task) -> Rank {
    match task.hook() {
        Some(Hook::Poststop) => Rank::Poststop,
        _ if task.is_proxy() => Rank::Proxy,
        _ if task.leader => Rank::Leader,
        _ if task.is_sidecar() => Rank::Sidecar,
        _ => Rank::Ordinary,
    }
}

pub(super) struct Lifecycle<'a> {
    pub job: &'a Job,
    pub group: &'a TaskGroup,
    pub assignment: &'a Assignment,
    pub now: Timestamp,
}

impl Lifecycle<'_> {
    pub(super) fn role(&self, task: &Task, facts: &Facts) -> Role {
        if rank(task) == Rank::Poststop {
            if self.order(task, facts) == Order::Run { Role::Finite } else { Role::Cancelled }
        } else if facts.ending.is_some() {
            Role::Cancelled
        } else if task.is_sidecar() || (task.hook().is_none() && !self.job.is_finite()) {
            Role::Lasting
        } else {
            Role::Finite
        }
    }

    /// Begins the allocation's end, if the servers or its own tasks call for that.
    pub(super) fn notice_end(&self, facts: &mut Facts) {
        if self.assignment.desired != Desired::Run || self.assignment.ended {
            facts.stop_ordered.get_or_insert(self.now);
        }
        if facts.ending.is_some() {
            return;
        }
        let failed = facts.tasks.iter().find(|(_, task)| task.status.failed).map(|(name, _)| name.clone());
        let lost_leader = !self.all(facts, |task| task.leader, |it| !it.is_dead());
        let is_done = self.all(facts, |task| rank(task) <= Rank::Ordinary, TaskFacts::is_dead);
        if facts.stop_ordered.is_some() || failed.is_some() || lost_leader || is_done {
            facts.ending = Some(self.now);
        }
        let Some(failed) = failed else { return };
        for task in self.group.tasks.iter().filter(|task| rank(task) != Rank::Poststop) {
            if let Some(sibling) = facts.tasks.get_mut(&task.name).filter(|it| !it.is_dead()) {
                sibling.note(self.now, TaskEventKind::SiblingFailed { task: failed.clone() });
            }
        }
    }

    /// The servers unlist what they stop. Of any other end they must be told.
    pub(super) fn withdraw_if_quitting(&self, facts: &mut Facts) {
        if facts.ending.is_some()
            && facts.stop_ordered.is_none()
            && self.group.all_services().next().is_some()
        {
            for task in facts.tasks.values_mut() {
                task.withdraw(Withdrawal::End, self.now);
            }
        }
    }

    pub(super) fn order(&self, task: &Task, facts: &Facts) -> Order {
        if self.assignment.ended {
            return Order::Kill;
        }
        let Some(ending) = facts.ending else {
            return if self.may_start(task, facts) { Order::Run } else { Order::Wait };
        };
        if !self.all(facts, |other| rank(other) < rank(task), TaskFacts::is_dead) {
            Order::Wait
        } else if rank(task) != Rank::Poststop {
            let withdrawn = facts.tasks.get(&task.name).filter(|_| facts.stop_ordered.is_none());
            Order::Stop {
                at: withdrawn.and_then(TaskFacts::unlisted_at).unwrap_or(ending)
                    + self.shutdown_delay(task, facts),
            }
        } else if !facts.tasks.values().any(TaskFacts::has_started) {
            // Nothing ran, so there is nothing to clean up after.
            Order::Stop { at: ending }
        } else {
            match self.poststop_deadline(task, facts) {
                Some(at) if at <= self.now => Order::Stop { at },
                _ => Order::Run,
            }
        }
    }

    /// When an ordered stop gives up on a poststop task.
    pub(super) fn poststop_deadline(&self, task: &Task, facts: &Facts) -> Option<Timestamp> {
        Some(self.waiting_for_poststop_since(facts)? + task.kill_timeout.to_std().max(POSTSTOP_LIMIT))
    }

    pub(super) fn waiting_for_poststop_since(&self, facts: &Facts) -> Option<Timestamp> {
        let mut others = self.group.tasks.iter().filter(|task| rank(task) != Rank::Poststop);
        others.try_fold(facts.stop_ordered?, |latest, task| {
            Some(latest.max(facts.tasks.get(&task.name)?.status.finished_at?))
        })
    }

    fn may_start(&self, task: &Task, facts: &Facts) -> bool {
        let is_prestart = |task: &Task| task.hook() == Some(&Hook::Prestart);
        match task.hook() {
            Some(Hook::Prestart) => true,
            Some(Hook::Poststart) => self.all(facts, |it| it.hook().is_none(), TaskFacts::has_started),
            Some(_) => false,
            None => {
                self.all(facts, |it| is_prestart(it) && it.is_sidecar(), TaskFacts::has_started)
                    && self.all(facts, |it| is_prestart(it) && !it.is_sidecar(), TaskFacts::has_succeeded)
            }
        }
    }

    fn shutdown_delay(&self, task: &Task, facts: &Facts) -> Duration {
        if self.assignment.desired == Desired::StopNow || task.is_proxy() {
            Duration::ZERO
        } else if facts.stop_ordered == facts.ending || self.group.serves_through(task) {
            self.group.shutdown_delay.to_std().saturating_add(task.shutdown_delay.to_std())
        } else {
            task.shutdown_delay.to_std()
        }
    }

    fn all(&self, facts: &Facts, among: impl Fn(&Task) -> bool, holds: fn(&TaskFacts) -> bool) -> bool {
        self.group.tasks.iter().filter(|it| among(it)).all(|it| facts.tasks.get(&it.name).is_some_and(holds))
    }
}
