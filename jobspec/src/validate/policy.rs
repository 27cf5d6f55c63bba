//! The rules for `update`, `restart`, `reschedule` and `migrate`.

use super::{Checker, Place};
use crate::{
    DelayFunction, GoDuration, HealthCheck, JobType, MigrateStrategy, ReschedulePolicy, RestartMode,
    RestartPolicy, TaskGroup, UpdateStrategy,
};

const MIN_RESTART_INTERVAL: GoDuration = GoDuration::from_secs(5);
const MIN_RESCHEDULE_DELAY: GoDuration = GoDuration::from_secs(1);
const MIN_RESCHEDULE_INTERVAL: GoDuration = GoDuration::from_secs(15);

impl Checker<'_> {
    pub(super) fn policies(&mut self, at: Place, group: &TaskGroup) {
        let job_type = &self.job.job_type;
        self.restart(at.field("RestartPolicy"), &group.restart_policy);
        if group.update != UpdateStrategy::none() {
            let has_updates = matches!(job_type, JobType::Service | JobType::System);
            self.require(
                has_updates,
                at.field("Update"),
                "this is only for jobs of type \"service\" or \"system\"",
            );
            self.update(at.field("Update"), &group.update);
        }
        if matches!(job_type, JobType::System | JobType::Sysbatch) {
            let has_none = group.reschedule_policy == ReschedulePolicy::none();
            self.require(has_none, at.field("ReschedulePolicy"), "a system job is never rescheduled");
        } else {
            self.reschedule(at.field("ReschedulePolicy"), &group.reschedule_policy);
        }
        if let Some(migrate) = &group.migrate {
            self.require(
                *job_type == JobType::Service,
                at.field("Migrate"),
                "this is only for jobs of type \"service\"",
            );
            self.migrate(at.field("Migrate"), migrate);
        }
    }

    fn update(&mut self, at: Place, update: &UpdateStrategy) {
        let &UpdateStrategy { min_healthy_time, healthy_deadline, progress_deadline, .. } = update;
        self.one_of(at.field("HealthCheck"), update.health_check.as_str(), HealthCheck::WORDS);
        self.at_least(at.field("MaxParallel"), update.max_parallel, 0);
        self.within(at.field("Canary"), update.canary, 0, crate::limits::MAX_COUNT.into());
        self.require(
            update.canary > 0 || !update.auto_promote,
            at.field("AutoPromote"),
            "`auto_promote` needs a `canary` of 1 or more",
        );
        self.require(
            update.stagger > GoDuration::ZERO,
            at.field("Stagger"),
            "`stagger` must be more than zero",
        );
        self.at_least(at.field("MinHealthyTime"), min_healthy_time, GoDuration::ZERO);
        self.at_least(at.field("ProgressDeadline"), progress_deadline, GoDuration::ZERO);
        self.shorter(at, ("min_healthy_time", min_healthy_time), ("healthy_deadline", healthy_deadline));
        if progress_deadline > GoDuration::ZERO {
            self.shorter(
                at,
                ("healthy_deadline", healthy_deadline),
                ("progress_deadline", progress_deadline),
            );
        }
    }

    fn shorter(
        &mut self,
        at: Place,
        (short_name, short): (&str, GoDuration),
        (long_name, long): (&str, GoDuration),
    ) {
        if short >= long {
            self.error(at, format!("`{short_name}` ({short}) must be less than `{long_name}` ({long})"));
        }
    }

    pub(super) fn restart(&mut self, at: Place, restart: &RestartPolicy) {
        let &RestartPolicy { attempts, interval, delay, ref mode, .. } = restart;
        self.one_of(at.field("Mode"), mode.as_str(), RestartMode::WORDS);
        self.at_least(at.field("Attempts"), attempts, 0);
        self.at_least(at.field("Delay"), delay, GoDuration::ZERO);
        self.at_least(at.field("Interval"), interval, MIN_RESTART_INTERVAL);
        self.require(
            attempts != 0 || *mode != RestartMode::Delay,
            at,
            "with `attempts = 0`, `mode` must be \"fail\"",
        );
        if attempts.saturating_mul(delay.0) > interval.0 {
            self.error(
                at,
                format!(
                    "{attempts} `attempts` with a `delay` of {delay} don't fit in an `interval` of {interval}"
                ),
            );
        }
    }

    fn reschedule(&mut self, at: Place, policy: &ReschedulePolicy) {
        if !policy.is_enabled() {
            return;
        }
        let &ReschedulePolicy { attempts, interval, delay, max_delay, unlimited, ref delay_function } =
            policy;
        self.require(
            !unlimited || attempts <= 0,
            at,
            "to limit the `attempts`, also set `unlimited = false`",
        );
        self.one_of(at.field("DelayFunction"), delay_function.as_str(), DelayFunction::WORDS);
        self.at_least(at.field("Delay"), delay, MIN_RESCHEDULE_DELAY);
        if *delay_function != DelayFunction::Constant {
            self.at_least(at.field("MaxDelay"), max_delay, delay);
        }
        if !unlimited {
            self.at_least(at.field("Interval"), interval, MIN_RESCHEDULE_INTERVAL);
            if interval >= MIN_RESCHEDULE_INTERVAL && total_delay(policy) > interval.0 {
                self.error(
                    at,
                    format!(
                        "{attempts} `attempts` with these delays don't fit in an `interval` of {interval}"
                    ),
                );
            }
        }
    }

    fn migrate(&mut self, at: Place, migrate: &MigrateStrategy) {
        self.at_least(at.field("MaxParallel"), migrate.max_parallel, 0);
        self.one_of(at.field("HealthCheck"), migrate.health_check.as_str(), &["checks", "task_states"]);
        self.at_least(at.field("MinHealthyTime"), migrate.min_healthy_time, GoDuration::ZERO);
        self.shorter(
            at,
            ("min_healthy_time", migrate.min_healthy_time),
            ("healthy_deadline", migrate.healthy_deadline),
        );
    }
}

/// The nanoseconds that pass before the last attempt.
fn total_delay(policy: &ReschedulePolicy) -> i64 {
    // A growing delay reaches any ceiling within this many attempts, and stays there.
    const GROWING: i64 = 96;
    let (mut total, mut before, mut delay) = (0_i64, 0_i64, policy.delay.0);
    for _ in 0..policy.attempts.min(GROWING) {
        total = total.saturating_add(delay);
        let next = match policy.delay_function {
            DelayFunction::Exponential => delay.saturating_mul(2).min(policy.max_delay.0),
            DelayFunction::Fibonacci => delay.saturating_add(before).min(policy.max_delay.0),
            DelayFunction::Constant | DelayFunction::Other(_) => delay,
        };
        (before, delay) = (delay, next);
    }
    total.saturating_add(delay.saturating_mul(policy.attempts.saturating_sub(GROWING).max(0)))
}
