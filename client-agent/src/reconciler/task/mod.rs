//! One task's life: launch, run, end, and perhaps again.

mod notice;

use std::time::Duration;

use drover_jobspec::{
    Driver, RestartMode, RestartPolicy, Task, TaskGroup,
    runtime::{Exit, TaskEvent, TaskEventKind as Event, TaskPhase, TaskStatus, Timestamp, Withdrawal},
};
use serde::{Deserialize, Serialize};

use super::{Action, RETRY, Refusal, RunState, Seen, Subject, action::Plan};

/// A supervisor that takes longer to start its task is killed. The steps before it have their own limits.
const LAUNCH_LIMIT: Duration = Duration::from_secs(180);
/// How long a report waits for a launch or a signal to take effect, to save the servers a write.
const LAUNCH_PATIENCE: Duration = Duration::from_secs(1);
const SIGNAL_PATIENCE: Duration = Duration::from_millis(100);
/// How long after it is killed a task is overdue.
const KILL_MARGIN: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct TaskFacts {
    pub status: TaskStatus,
    stage: Stage,
    /// The latest run that we meant to launch. It is saved before the launch.
    run: u32,
    /// The restart policy's current interval, and the attempts used in it.
    window_start: Timestamp,
    attempts: u32,
    /// Why this run is to be ended and another begun.
    restart: Option<Restart>,
    /// When its withdrawal counts as known: once the servers have confirmed it, or have had long enough.
    unlisted_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Restart {
    /// By an operator or a template.
    Asked,
    /// By `check_restart`, which uses an attempt of the restart policy.
    Unhealthy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Stage {
    Waiting { until: Timestamp },
    Launching { since: Timestamp },
    Running,
    Stopping { since: Timestamp, kill_at: Timestamp },
    Dead,
}

/// What its allocation asks of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    /// Start nothing and stop nothing.
    Wait,
    Run,
    Stop {
        at: Timestamp,
    },
    Kill,
}

/// What the end of a run means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It is meant to stay up, so even a clean exit is restarted.
    Lasting,
    /// It is meant to finish.
    Finite,
    /// It is being stopped.
    Cancelled,
}

impl TaskFacts {
    pub(super) fn received(now: Timestamp) -> Self {
        let stage = Stage::Waiting { until: Timestamp::default() };
        let mut facts = Self {
            status: TaskStatus::default(),
            stage,
            run: 0,
            window_start: now,
            attempts: 0,
            restart: None,
            unlisted_at: None,
        };
        facts.note(now, Event::Received);
        facts
    }

    pub(super) fn is_running(&self) -> bool {
        self.stage == Stage::Running
    }

    pub(super) fn is_dead(&self) -> bool {
        self.stage == Stage::Dead
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.is_dead() && !self.status.failed
    }

    pub(super) fn has_started(&self) -> bool {
        self.status.started_at.is_some()
    }

    /// Whether what the host has of this task is there by our will.
    pub(super) fn is_launched(&self) -> bool {
        !matches!(self.stage, Stage::Waiting { .. } | Stage::Dead)
    }

    /// Until when a report would be overtaken at once by the next.
    pub(super) fn unsettled_until(&self) -> Option<Timestamp> {
        match self.stage {
            Stage::Launching { since } => Some(since + LAUNCH_PATIENCE),
            Stage::Stopping { since, .. } => Some(since + SIGNAL_PATIENCE),
            _ => None,
        }
    }

    pub(super) fn overdue_at(&self) -> Option<Timestamp> {
        match self.stage {
            Stage::Stopping { kill_at, .. } => Some(kill_at + KILL_MARGIN),
            _ => None,
        }
    }

    pub(super) fn note(&mut self, at: Timestamp, kind: Event) {
        let events = &mut self.status.events;
        events.drain(..events.len().saturating_sub(TaskStatus::MAX_EVENTS - 1));
        events.push(TaskEvent { at, kind });
    }

    /// The limit on a launch counts from here.
    pub(super) fn note_prepared(&mut self, now: Timestamp) {
        if let Stage::Launching { since } = &mut self.stage {
            *since = now;
        }
    }

    /// Brings the facts up to date with the host. A run has ended only when nothing of it is left.
    pub(super) fn learn(&mut self, policy: &RestartPolicy, role: Role, seen: &Seen, now: Timestamp) {
        if !self.is_launched() {
            return;
        }
        let state = seen.state_of(self.run);
        let is_launching = matches!(self.stage, Stage::Launching { .. });
        if is_launching && matches!(state, Some(RunState::Started | RunState::Exited(_))) {
            self.stage = Stage::Running;
            (self.status.phase, self.status.started_at) = (TaskPhase::Running, Some(now));
            self.status.address = seen.address;
            if self.status.withdrawn.take_if(|why| *why == Withdrawal::Restart).is_some() {
                self.unlisted_at = None;
            }
            self.note(now, Event::Started);
        }
        if seen.is_alive() || (is_launching && state.is_none()) {
            return;
        }
        match state {
            Some(RunState::Refused(refusal)) => {
                self.note(now, Event::StartFailed { cause: refusal.cause.clone() })
            }
            Some(RunState::Exited(exit)) => self.note(now, Event::Exited(*exit)),
            // It was cancelled before anything ran.
            None if self.status.phase == TaskPhase::Pending => {}
            Some(RunState::Starting | RunState::Started) | None => {
                self.note(now, Event::Exited(Exit::Unknown))
            }
        }
        let restart = self.restart.take();
        match (role, state) {
            (Role::Cancelled, _) => self.cancel(now),
            _ if restart == Some(Restart::Asked) => self.restart_after(Duration::ZERO, now),
            _ if restart == Some(Restart::Unhealthy) => self.apply_policy(policy, now),
            (Role::Finite, Some(RunState::Exited(Exit::Code(0)))) => self.die(now),
            (_, Some(RunState::Refused(Refusal { lasting: true, .. }))) => {
                self.fail("another try on this node would fail in the same way".to_owned(), now);
            }
            // Neither a reboot nor a lost supervisor is the task's fault. But a finite task may have
            // finished unseen, so only its policy can allow it another run.
            (_, None) | (Role::Lasting, Some(RunState::Started | RunState::Exited(Exit::Unknown))) => {
                let ran_for = now.since(self.status.started_at.unwrap_or(now));
                self.restart_after(RETRY.saturating_sub(ran_for), now);
            }
            _ => self.apply_policy(policy, now),
        }
    }

    pub(super) fn obey(
        &mut self,
        order: Order,
        task: &Task,
        group: &TaskGroup,
        seen: &Seen,
        subject: impl FnOnce() -> Subject,
        plan: &mut Plan,
    ) {
        let (now, state) = (plan.now, seen.state_of(self.run));
        let is_stop = matches!(order, Order::Stop { .. } | Order::Kill);
        let is_orphan = seen.is_orphan();
        match self.stage {
            Stage::Dead => {}
            Stage::Waiting { .. } | Stage::Launching { .. } if is_stop && !seen.is_alive() => {
                self.cancel(now)
            }
            Stage::Waiting { until } => {
                if order == Order::Run && !seen.is_alive() && plan.reached(until) {
                    self.begin_run(seen, now);
                    self.launch(task, subject(), plan);
                }
            }
            // We crashed between saving the intent and acting on it.
            Stage::Launching { .. } if !seen.is_alive() => {
                if order == Order::Run {
                    self.launch(task, subject(), plan);
                }
            }
            Stage::Launching { .. } if seen.preparing && !is_stop => {}
            // What an earlier run left is in the way, and is no part of this one.
            Stage::Launching { .. } if is_orphan && state.is_none() && !is_stop => plan.kill(&task.name),
            Stage::Launching { since } => {
                if is_stop || is_orphan || since + LAUNCH_LIMIT <= now {
                    self.kill(task, plan);
                }
                plan.wake_at(now + RETRY);
            }
            Stage::Running if order == Order::Kill => self.kill(task, plan),
            // Only its leftovers remain.
            Stage::Running | Stage::Stopping { .. } if matches!(state, Some(RunState::Exited(_))) => {
                plan.kill(&task.name)
            }
            Stage::Running => {
                let due = match order {
                    Order::Stop { at } => Some(if is_orphan { now } else { at }),
                    _ => self.restart_due(task, group, is_orphan, now),
                };
                if due.is_some_and(|at| plan.reached(at)) {
                    self.signal(task, plan);
                } else if needs_tending(task, group) && !seen.tended && !is_orphan {
                    plan.actions.push(Action::Tend { subject: subject(), task: task.name.clone() });
                }
            }
            Stage::Stopping { kill_at, .. } => {
                if order == Order::Kill || plan.reached(kill_at) {
                    plan.kill(&task.name);
                }
            }
        }
    }

    fn begin_run(&mut self, seen: &Seen, now: Timestamp) {
        if self.run == 0 {
            self.window_start = now;
        }
        // A restored cluster can bring back an allocation that we had forgotten, but the host had not.
        self.run = self.run.max(seen.record.as_ref().map_or(0, |record| record.run)).saturating_add(1);
    }

    fn launch(&mut self, task: &Task, subject: Subject, plan: &mut Plan) {
        self.stage = Stage::Launching { since: plan.now };
        plan.actions.push(Action::Launch { subject, task: task.name.clone(), run: self.run });
        plan.wake_at(plan.now + RETRY);
    }

    fn signal(&mut self, task: &Task, plan: &mut Plan) {
        let timeout = task.kill_timeout.to_std();
        self.stage = Stage::Stopping { since: plan.now, kill_at: plan.now + timeout };
        self.note(plan.now, Event::Killing { timeout });
        let (task, signal) = (task.name.clone(), task.kill_signal.clone());
        plan.actions.push(Action::Signal { id: plan.id, task, signal });
        plan.wake_at(plan.now + timeout);
    }

    fn kill(&mut self, task: &Task, plan: &mut Plan) {
        self.stage = Stage::Stopping { since: plan.now, kill_at: plan.now };
        self.note(plan.now, Event::Killing { timeout: Duration::ZERO });
        plan.kill(&task.name);
    }

    fn apply_policy(&mut self, policy: &RestartPolicy, now: Timestamp) {
        let interval = policy.interval.to_std();
        if self.window_start + interval <= now {
            (self.window_start, self.attempts) = (now, 0);
        }
        self.attempts = self.attempts.saturating_add(1);
        if self.attempts <= policy.attempts() {
            self.restart_after(policy.delay.to_std(), now);
        } else if policy.mode == RestartMode::Delay {
            self.restart_after((self.window_start + interval).since(now), now);
        } else if policy.attempts() == 0 {
            self.fail("the restart policy allows no restarts".to_owned(), now);
        } else {
            let (attempts, interval) = (policy.attempts(), policy.interval);
            self.fail(format!("the restart policy allows {attempts} restarts in {interval}"), now);
        }
    }

    fn restart_after(&mut self, delay: Duration, now: Timestamp) {
        self.stage = Stage::Waiting { until: now + delay };
        self.status.restarts = self.status.restarts.saturating_add(1);
        (self.status.phase, self.status.last_restart) = (TaskPhase::Pending, Some(now));
        self.note(now, Event::Restarting { delay });
    }

    fn fail(&mut self, reason: String, now: Timestamp) {
        self.status.failed = true;
        self.note(now, Event::NotRestarting { reason });
        self.die(now);
    }

    fn cancel(&mut self, now: Timestamp) {
        self.note(now, Event::Killed);
        self.die(now);
    }

    fn die(&mut self, now: Timestamp) {
        self.stage = Stage::Dead;
        (self.status.phase, self.status.finished_at) = (TaskPhase::Dead, Some(now));
    }
}

/// A container or a task in a bridge network has a name server, and a proxy has routes.
fn needs_tending(task: &Task, group: &TaskGroup) -> bool {
    !task.templates.is_empty() || group.bridge().is_some() || Driver::of(task) == Some(Driver::Docker)
}
