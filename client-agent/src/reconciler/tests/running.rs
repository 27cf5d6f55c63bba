use drover_jobspec::{RestartMode, RestartPolicy};

use super::*;

fn restarting(attempts: i64, mode: RestartMode) -> Task {
    let (interval, delay) = (GoDuration::from_secs(60), GoDuration::from_secs(5));
    Task {
        restart_policy: RestartPolicy { attempts, interval, delay, mode, ..Default::default() },
        ..task("app")
    }
}

#[test]
fn the_first_report_says_running_and_nothing_follows_it() {
    let mut story = Story::new(service([task("app")]));
    assert_eq!(story.assign(|_| {}), "launch app, Running");
    assert_eq!(story.hear(), "");
    assert_eq!(story.wait(3600.0), "");
    assert_eq!(story.agent.next_wake(), None);
}

#[test]
fn a_service_is_restarted_even_after_a_clean_exit_until_its_attempts_run_out() {
    let mut story = Story::started(service([restarting(1, RestartMode::Fail)]));
    assert_eq!(story.exit("app", 0), "Pending");
    assert_eq!(story.wait(4.9), "");
    assert_eq!(story.wait(0.1), "launch app, Running");
    assert_eq!(story.exit("app", 7), "Failed");
    assert_eq!(story.report().tasks["app"].restarts, 1);
    assert!(story.events("app").contains(&&TaskEventKind::Exited(Exit::Code(7))));
    assert!(!story.host.task("app").cgroup && story.host.folder);
}

#[test]
fn attempts_come_back_with_each_interval() {
    let mut story = Story::started(service([restarting(1, RestartMode::Fail)]));
    for _ in 0..20 {
        assert_eq!(story.exit("app", 1), "Pending");
        assert_eq!(story.wait(60.0), "launch app, Running");
    }
    assert_eq!(story.events("app").len(), 10);
}

#[test]
fn delay_mode_waits_out_the_interval() {
    let mut story = Story::started(service([restarting(0, RestartMode::Delay)]));
    story.wait(20.0);
    assert_eq!(story.exit("app", 1), "Pending");
    assert_eq!(story.wait(39.9), "");
    assert_eq!(story.wait(0.1), "launch app, Running");
}

#[test]
fn a_missing_command_fails_at_once_but_a_full_disk_is_tried_again() {
    for (lasting, outcome) in [(true, "Failed"), (false, "Pending")] {
        let mut story = Story::started(service([task("app")]));
        let state = RunState::Refused(Refusal { cause: "why".into(), lasting });
        let refused =
            |seen: &mut Seen| *seen = Seen { record: Some(Record { run: 1, state }), ..Seen::default() };
        assert_eq!(story.change_host("app", refused), outcome);
        assert!(story.events("app").contains(&&TaskEventKind::StartFailed { cause: "why".into() }));
    }
}

#[test]
fn hooks_run_in_order_and_sidecars_end_with_the_main_task() {
    let mut story = Story::new(batch([
        hook("cleanup", Hook::Poststop, false),
        hook("notify", Hook::Poststart, false),
        task("main"),
        hook("proxy", Hook::Prestart, true),
        hook("init", Hook::Prestart, false),
    ]));
    assert_eq!(story.assign(|_| {}), "launch init, launch proxy, Running");
    assert_eq!(story.exit("init", 0), "launch main, launch notify, Running");
    assert_eq!(story.exit("main", 0), "Running");
    assert_eq!(story.exit("notify", 0), "signal proxy");
    assert_eq!(story.exit("proxy", 1), "launch cleanup, Running");
    assert_eq!(story.exit("cleanup", 0), "Complete");
}

#[test]
fn a_failed_prestart_task_keeps_the_main_task_from_starting() {
    let init =
        Task { lifecycle: hook("", Hook::Prestart, false).lifecycle, ..restarting(0, RestartMode::Fail) };
    let mut story = Story::started(service([init, task("main")]));
    assert_eq!(story.exit("app", 1), "Failed");
    assert_eq!(story.report().tasks["main"].started_at, None);
}

#[test]
fn a_failure_stops_the_siblings_and_is_final_only_once_they_are_gone() {
    let mut story = Story::started(service([restarting(0, RestartMode::Fail), task("other")]));
    assert_eq!(story.exit("app", 1), "signal other");
    assert_eq!(story.wait(1.0), "Running");
    assert_eq!(story.exit("other", 0), "Failed");
    assert!(story.events("other").contains(&&TaskEventKind::SiblingFailed { task: "app".into() }));
}

#[test]
fn the_others_end_with_the_leader() {
    let mut story = Story::started(batch([task("follower"), Task { leader: true, ..task("leader") }]));
    assert_eq!(story.exit("leader", 0), "signal follower");
    assert_eq!(story.exit("follower", 130), "Complete");
}

#[test]
fn a_flood_of_allocations_is_launched_in_turns_with_one_save_each() {
    let mut story = Story::new(service([task("app")]));
    let ids = || (1..=40).map(|n| AllocId(Uuid::from_u128(n)));
    let placed = |id| Assignment {
        placement: Placement { id, ..story.assignment.placement.clone() },
        ..story.assignment.clone()
    };
    let answer = Fetched { assignments: ids().map(placed).collect(), ..story.answer() };
    story.agent.listed(story.view, ids().map(|id| (id, Index(10)))).unwrap();
    assert_eq!(story.agent.fetched(answer), Ok(40));
    for launches in [16, 16, 8] {
        let actions = story.agent.turn(story.now, |_| Some(Observed::default()));
        assert!(matches!(actions[0], Action::Save(_)));
        assert_eq!(actions[1..].iter().filter(|it| matches!(it, Action::Launch { .. })).count(), launches);
    }
}
