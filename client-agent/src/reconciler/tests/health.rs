use drover_jobspec::{Check, HealthCheck, OnUpdate, Service, UpdateStrategy, runtime::DeploymentId};

use super::*;

fn probation(number: u128) -> impl FnOnce(&mut Assignment) {
    move |it| it.probation = Some(DeploymentId(Uuid::from_u128(number)))
}

fn checked(health_check: HealthCheck, min_healthy_seconds: i64, on_update: OnUpdate) -> Story {
    let (interval, timeout) = (GoDuration::from_secs(10), GoDuration::from_secs(3600));
    let checks = vec![Check { name: "up".into(), interval, timeout, on_update, ..Check::default() }];
    let mut job = service([task("app")]);
    job.task_groups[0].services = vec![Service { name: "web".into(), checks, ..Service::default() }];
    let min_healthy_time = GoDuration::from_secs(min_healthy_seconds);
    job.task_groups[0].update = UpdateStrategy { health_check, min_healthy_time, ..Default::default() };
    Story::new(job)
}

fn answer(story: &mut Story, passed: bool) -> String {
    story.answer_probe(if passed { CheckState::Passing } else { CheckState::Critical })
}

#[test]
fn with_no_minimum_time_the_first_report_has_the_verdict() {
    let mut story = checked(HealthCheck::TaskStates, 0, OnUpdate::RequireHealthy);
    assert_eq!(story.assign(probation(1)), "launch app, probe, Running Healthy");
    let mut story = checked(HealthCheck::Checks, 0, OnUpdate::Ignore);
    assert_eq!(story.assign(probation(1)), "launch app, probe, Running Healthy");
}

#[test]
fn a_check_is_retried_eagerly_until_it_passes_and_only_changes_are_reported() {
    let mut story = checked(HealthCheck::Checks, 0, OnUpdate::RequireHealthy);
    assert_eq!(story.assign(probation(1)), "launch app, probe, Running");
    assert_eq!(answer(&mut story, false), "");
    assert_eq!(story.wait(0.005), "probe");
    assert_eq!(answer(&mut story, true), "Running Healthy");
    assert_eq!(story.wait(9.9), "");
    assert_eq!(story.wait(0.1), "probe");
    assert_eq!(answer(&mut story, true), "");
    story.wait(10.0);
    assert_eq!(answer(&mut story, false), "Running Healthy");
    assert_eq!(story.health(), Some(CheckState::Critical));
}

#[test]
fn a_restart_begins_the_minimum_time_anew() {
    let mut story = checked(HealthCheck::TaskStates, 10, OnUpdate::RequireHealthy);
    story.assign(probation(1));
    story.wait(9.0);
    story.exit("app", 1);
    assert_eq!(story.wait(24.9), "launch app, probe, Running");
    assert_eq!(story.wait(0.1), "Running Healthy");
}

#[test]
fn the_deadline_names_the_check_that_did_not_pass() {
    let mut story = checked(HealthCheck::Checks, 0, OnUpdate::RequireHealthy);
    story.assign(probation(1));
    assert_eq!(story.wait(300.0), "Running Unhealthy");
    let Some(TaskEventKind::Unhealthy { reason }) = story.events("app").pop() else { panic!() };
    assert!(reason.starts_with("up (check 1) of service web was not passing"), "{reason}");
}

#[test]
fn a_failed_task_is_unhealthy_at_once_and_manual_health_gives_no_verdict() {
    let mut story = checked(HealthCheck::TaskStates, 10, OnUpdate::RequireHealthy);
    story.job.task_groups[0].tasks[0].restart_policy.attempts = 0;
    story.assign(probation(1));
    assert_eq!(story.exit("app", 1), "Failed Unhealthy");

    let mut story = checked(HealthCheck::Manual, 0, OnUpdate::RequireHealthy);
    story.assign(probation(1));
    assert_eq!(story.wait(600.0), "");
}

#[test]
fn an_update_in_place_gets_a_new_verdict_from_its_new_check_without_a_restart() {
    let mut story = checked(HealthCheck::Checks, 0, OnUpdate::RequireHealthy);
    story.assign(probation(1));
    let old_probe = story.probe.clone().unwrap();
    answer(&mut story, true);
    story.wait(1.0);

    story.job.task_groups[0].services[0].checks[0].path = "/ready".into();
    story.assignment.spec.version = Version(1);
    assert_eq!(story.assign(probation(2)), "probe, Running");
    story.agent.probed(&old_probe, CheckState::Passing);
    assert_eq!(story.settle(), "");
    assert_eq!(answer(&mut story, true), "Running Healthy");
    assert_eq!(story.report().verdict.map(|it| it.deployment), story.assignment.probation);
    assert_eq!(story.disk.specs.len(), 1);
}

#[test]
fn a_check_still_passes_after_the_agent_restarts() {
    let mut story = checked(HealthCheck::Checks, 0, OnUpdate::RequireHealthy);
    story.assign(probation(1));
    answer(&mut story, true);
    story.restart_agent();
    assert_eq!(story.hear(), "probe, Running Healthy");
    assert_eq!(story.health(), Some(CheckState::Passing));
}

#[test]
fn no_verdict_waits_for_the_check_of_a_finished_hook() {
    let mut story = checked(HealthCheck::Checks, 0, OnUpdate::RequireHealthy);
    let group = &mut story.job.task_groups[0];
    let services = mem::take(&mut group.services);
    group.tasks.push(Task { services, ..hook("init", Hook::Prestart, false) });
    story.assign(probation(1));
    assert_eq!(story.exit("init", 0), "launch app, Running Healthy");
}
