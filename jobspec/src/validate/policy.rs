//! The rules for `update`, `restart`, `reschedule` and `migrate`.

use super::{Checker, Place};
use crate::{
    DelayFunction, Diagnostic, GoDuration, HealthCheck, JobType, MigrateStrategy, ReschedulePolicy,
    RestartMode, RestartPolicy, TaskGroup, UpdateStrategy,
};

const MIN_RESTART_INTERVAL: GoDuration = GoDuration::from_secs(5);
const MIN_RESCHEDULE_DELAY: GoDuration = GoDuration::from_secs(5);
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

    fn restart(&mut self, at: Place, restart: &RestartPolicy) {
        self.one_of(at.field("Mode"), restart.mode.as_str(), RestartMode::WORDS);
        self.at_least(at.field("Interval"), restart.interval, MIN_RESTART_INTERVAL);
        let is_clear = restart.attempts != 0 || restart.mode != RestartMode::Delay;
        self.require(is_clear, at, "with `attempts = 0`, `mode` must be \"fail\"");
        overrun(restart).into_iter().for_each(|error| self.report(at, error));
        self.negative_restart(at, restart);
    }

    /// Nomad holds a task's own policy to none of the rules of a group's.
    pub(super) fn restart_of_task(&mut self, at: Place, restart: &RestartPolicy) {
        self.needs_one_of(at.field("Mode"), restart.mode.as_str(), RestartMode::WORDS);
        overrun(restart).into_iter().for_each(|finding| self.warn(at, finding));
        self.negative_restart(at, restart);
    }

    fn negative_restart(&mut self, at: Place, restart: &RestartPolicy) {
        if restart.attempts < 0 || restart.delay < GoDuration::ZERO {
            let finding = Diagnostic::warning("a negative `attempts` or `delay` counts as zero");
            self.warn(at, finding.help("to restart without end, set `mode = \"delay\"`"));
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
            if interval >= MIN_RESCHEDULE_INTERVAL && least_interval(policy) > interval.0 {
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
        self.at_least(at.field("HealthyDeadline"), migrate.healthy_deadline, migrate.min_healthy_time);
    }
}

fn overrun(&RestartPolicy { attempts, interval, delay, .. }: &RestartPolicy) -> Option<Diagnostic> {
    (attempts.saturating_mul(delay.0) > interval.0).then(|| {
        Diagnostic::error(format!(
            "{attempts} `attempts` with a `delay` of {delay} don't fit in an `interval` of {interval}"
        ))
    })
}

/// The shortest `interval` that Nomad takes, in nanoseconds. While the delay grows, only the latest
/// counts; once it is steady, each attempt adds its own.
fn least_interval(policy: &ReschedulePolicy) -> i64 {
    let (mut before, mut delay, mut left) = (0_i64, policy.delay.0.max(1), policy.attempts);
    // Growth passes any ceiling in under a hundred steps.
    while left > 1 {
        let next = match policy.delay_function {
            DelayFunction::Exponential => delay.checked_mul(2),
            DelayFunction::Fibonacci => delay.checked_add(before),
            DelayFunction::Constant | DelayFunction::Other(_) => return delay.saturating_mul(left),
        };
        match next.filter(|next| *next <= policy.max_delay.0) {
            Some(next) => (before, delay, left) = (delay, next, left - 1),
            None => return delay.saturating_add(policy.max_delay.0.saturating_mul(left - 1)),
        }
    }
    delay
}
