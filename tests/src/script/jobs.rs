//! Jobs in a few words: `run shop [web] count=3 canary=1 [api] rev=2`, or `run web count=3`.

use drover_jobspec::{
    Check, CheckType, GoDuration, Hook, Job, Lifecycle, Network, Port, ReschedulePolicy, RestartPolicy,
    Service, Task, TaskGroup, UpdateStrategy,
};

use super::{mistake, parse};
use crate::{checks::Checked, model::Behaviour};

/// The name of each group's main task.
pub(super) const MAIN: &str = "main";

pub(super) fn job(name: &str, words: &[&str]) -> Checked<Job> {
    let mut job = Job { id: name.into(), name: name.into(), datacenters: vec!["*".into()], ..Job::default() };
    if words.first().is_none_or(|word| !word.starts_with('[')) {
        job.task_groups.push(group(name, name));
    }
    for word in words {
        if let Some(group_name) = word.strip_prefix('[').and_then(|word| word.strip_suffix(']')) {
            job.task_groups.push(group(group_name, &format!("{name}-{group_name}")));
        } else if let Some(datacenter) = word.strip_prefix("dc=") {
            job.datacenters = vec![datacenter.into()];
        } else if let Some(group) = job.task_groups.last_mut() {
            set(group, word)?;
        }
    }
    Ok(job)
}

/// One task with one checked service, and short timers.
fn group(name: &str, service: &str) -> TaskGroup {
    let seconds = GoDuration::from_secs;
    let check =
        Check { check_type: CheckType::Tcp, interval: seconds(15), timeout: seconds(1), ..Check::default() };
    let port = Port { label: "http".into(), ..Port::default() };
    TaskGroup {
        name: name.into(),
        tasks: vec![task(MAIN, None)],
        networks: vec![Network { dynamic_ports: vec![port], ..Network::default() }],
        services: vec![Service {
            name: service.into(),
            port_label: "http".into(),
            canary_tags: vec!["canary".into()],
            checks: vec![check],
            ..Service::default()
        }],
        update: UpdateStrategy {
            min_healthy_time: seconds(1),
            healthy_deadline: seconds(20),
            progress_deadline: seconds(60),
            ..UpdateStrategy::default()
        },
        reschedule_policy: ReschedulePolicy {
            delay: seconds(5),
            max_delay: seconds(40),
            ..Default::default()
        },
        ..TaskGroup::default()
    }
}

fn task(name: &str, lifecycle: Option<Lifecycle>) -> Task {
    let restart_policy =
        RestartPolicy { attempts: 0, delay: GoDuration::from_secs(1), ..RestartPolicy::default() };
    let mut task =
        Task { name: name.into(), driver: "raw_exec".into(), lifecycle, restart_policy, ..Task::default() };
    if task.hook().is_some() && !task.is_sidecar() {
        task.env.insert(Behaviour::VARIABLE.into(), "finish".into());
    }
    task
}

fn set(group: &mut TaskGroup, word: &str) -> Checked {
    let (main, policy) = (&mut group.tasks[0], &mut group.reschedule_policy);
    match word.split_once('=').unwrap_or((word, "")) {
        ("count", count) => group.count = parse(count)?,
        // Changing this one replaces the allocations, and the next updates them in place.
        ("rev", revision) => drop(main.env.insert("REVISION".into(), revision.into())),
        ("tag", tag) => group.services[0].tags = vec![tag.into()],
        ("canary", count) => group.update.canary = parse(count)?,
        ("parallel", count) => group.update.max_parallel = parse(count)?,
        ("auto-promote", "") => group.update.auto_promote = true,
        ("auto-revert", "") => group.update.auto_revert = true,
        ("deadline", duration) => group.update.progress_deadline = parse(duration)?,
        ("cpu", mhz) => main.resources.cpu = parse(mhz)?,
        ("port", port) => {
            let port = Port { label: "http".into(), value: parse(port)?, ..Port::default() };
            group.networks = vec![Network { reserved_ports: vec![port], ..Network::default() }];
        }
        ("restarts", count) => main.restart_policy.attempts = parse(count)?,
        ("attempts", count) => {
            (policy.unlimited, policy.attempts, policy.interval) =
                (false, parse(count)?, GoDuration::from_secs(86_400));
        }
        ("backoff", function) => policy.delay_function = function.to_owned().into(),
        ("delay", duration) => group.shutdown_delay = parse(duration)?,
        ("does", behaviour) if Behaviour::named(behaviour).is_some() => {
            main.env.insert(Behaviour::VARIABLE.into(), behaviour.into());
        }
        ("helpers", "") => {
            let helpers = [
                ("init", Hook::Prestart, false),
                ("sidecar", Hook::Prestart, true),
                ("tidy", Hook::Poststop, false),
            ];
            group
                .tasks
                .extend(helpers.map(|(name, hook, sidecar)| task(name, Some(Lifecycle { hook, sidecar }))));
        }
        _ => return Err(mistake(word)),
    }
    Ok(())
}
