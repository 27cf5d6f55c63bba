use drover_jobspec::{
    Check, CheckRestart, Connect, OnUpdate, Service,
    runtime::{
        CheckState::{Critical, Passing, Warning},
        DeploymentId, Withdrawal,
    },
};

use super::*;

fn serving(tasks: impl IntoIterator<Item = Task>, checks: impl IntoIterator<Item = Check>) -> Job {
    let mut job = service(tasks);
    job.task_groups[0].services =
        vec![Service { name: "web".into(), checks: checks.into_iter().collect(), ..Service::default() }];
    job
}

fn check() -> Check {
    Check { interval: GoDuration::from_secs(10), timeout: GoDuration::from_secs(3600), ..Check::default() }
}

fn restart(story: &mut Story, task: &str) -> String {
    story.agent.restart(ID, task, "asked".into(), story.now);
    story.settle()
}

/// The state after each result, an interval apart.
fn states(story: &mut Story, results: &[CheckState]) -> Vec<CheckState> {
    let next = |result: &CheckState| {
        story.wait(10.0);
        story.answer_probe(*result);
        story.health().unwrap()
    };
    results.iter().map(next).collect()
}

#[test]
fn a_restart_is_signalled_after_the_servers_have_unlisted_it_and_the_shutdown_delay() {
    let mut story =
        Story::started(serving([Task { shutdown_delay: GoDuration::from_secs(3), ..task("app") }], []));
    assert_eq!(restart(&mut story, "app"), "Running");
    assert_eq!(story.report().tasks["app"].withdrawn, Some(Withdrawal::Restart));
    story.wait(0.5);
    assert_eq!(story.commit() + &story.wait(2.9), "");
    assert_eq!(story.wait(0.1), "signal app");
    assert_eq!(story.exit("app", 0), "launch app, Running");
    assert_eq!(story.report().tasks["app"].withdrawn, None);
}

#[test]
fn silent_servers_hold_up_a_restart_only_briefly_and_a_stop_not_at_all() {
    let mut story = Story::started(serving([task("app")], []));
    restart(&mut story, "app");
    assert_eq!([story.wait(1.9), story.wait(0.1)], ["", "signal app"]);

    let mut story = Story::started(serving([task("app")], []));
    restart(&mut story, "app");
    assert_eq!(story.stop(), "signal app");
}

#[test]
fn a_task_that_no_service_depends_on_is_restarted_at_once() {
    let mut story = Story::started(serving([task("app"), hook("logs", Hook::Prestart, true)], []));
    assert_eq!(restart(&mut story, "logs"), "signal logs");
}

#[test]
fn an_allocation_that_ends_by_itself_withdraws_before_it_signals() {
    let mut story = Story::started(serving([task("app"), task("other")], []));
    story.agent.fail(ID, "other", "broken".into(), story.now);
    assert_eq!(story.settle(), "Running");
    assert_eq!(story.report().tasks["app"].withdrawn, Some(Withdrawal::End));
    assert_eq!(story.commit(), "signal app, signal other");
}

#[test]
fn a_state_changes_only_after_as_many_results_as_the_job_says() {
    let check = Check {
        success_before_passing: 2,
        failures_before_warning: 2,
        failures_before_critical: 3,
        ..check()
    };
    let mut story = Story::started(serving([task("app")], [check]));
    let results = [Critical, Critical, Passing, Passing, Critical, Passing, Critical, Critical, Critical];
    assert_eq!(
        states(&mut story, &results),
        [Critical, Critical, Critical, Passing, Passing, Passing, Passing, Warning, Critical]
    );
}

#[test]
fn an_initial_status_holds_for_an_interval() {
    let mut story =
        Story::new(serving([task("app")], [Check { initial_status: "passing".into(), ..check() }]));
    assert_eq!(story.assign(|_| {}), "launch app, Running");
    assert_eq!(
        (story.health(), story.wait(9.9), story.wait(0.1)),
        (Some(Passing), "".into(), "probe".into())
    );
}

#[test]
fn a_warning_holds_up_a_deployment_unless_on_update_ignores_it() {
    for (on_update, expected) in
        [(OnUpdate::RequireHealthy, "Running"), (OnUpdate::IgnoreWarnings, "Running Healthy")]
    {
        let mut story = Story::new(serving([task("app")], [Check { on_update, ..check() }]));
        story.job.task_groups[0].update.min_healthy_time = GoDuration::default();
        story.assign(|it| it.probation = Some(DeploymentId(Uuid::nil())));
        assert_eq!(story.answer_probe(Warning), expected);
    }
}

#[test]
fn check_restart_waits_out_grace_and_limit_and_uses_an_attempt() {
    let policy = CheckRestart { limit: 2, grace: Some(GoDuration::from_secs(25)), ignore_warnings: true };
    let mut job = serving([task("app")], [Check { check_restart: Some(Box::new(policy)), ..check() }]);
    job.task_groups[0].tasks[0].restart_policy.attempts = 0;
    let mut story = Story::started(job);
    states(&mut story, &[Critical, Critical, Critical, Warning, Critical]);
    assert_eq!(story.report().tasks["app"].withdrawn, None);
    story.wait(10.0);
    story.answer_probe(Critical);
    assert_eq!(story.commit(), "signal app");
    assert_eq!(story.exit("app", 0), "Failed");
}

#[test]
fn the_groups_shutdown_delay_holds_when_an_allocation_ends_by_itself() {
    let mut job = serving([task("app"), Task { leader: true, ..task("other") }], []);
    job.task_groups[0].shutdown_delay = GoDuration::from_secs(10);
    job.task_groups[0].tasks[1].restart_policy.attempts = 0;
    let mut story = Story::started(job);
    story.exit("other", 1);
    assert_eq!([story.commit(), story.wait(9.9), story.wait(0.1)], ["", "", "signal app"]);
}

#[test]
fn a_proxy_starts_first_and_stops_after_the_other_sidecars() {
    let mut job = serving([task("app"), hook("logs", Hook::Poststart, true)], []);
    let connect = Connect { sidecar_service: Some(Default::default()), ..Connect::default() };
    job.task_groups[0].services[0].connect = Some(Box::new(connect));
    let mut story = Story::new(job.with_proxies());
    assert!(story.assign(|_| {}).starts_with("launch connect-proxy, launch app, launch logs"));
    assert_eq!(story.stop(), "signal app");
    assert_eq!([story.exit("app", 0), story.exit("logs", 0)], ["signal logs", "signal connect-proxy"]);
}
