use super::*;

fn delayed() -> Job {
    let mut job = service([Task { shutdown_delay: GoDuration::from_secs(3), ..task("app") }]);
    job.task_groups[0].shutdown_delay = GoDuration::from_secs(10);
    job
}

#[test]
fn a_prompt_stop_is_one_signal_and_one_report() {
    let mut story = Story::started(service([task("app")]));
    assert_eq!(story.stop(), "signal app");
    assert_eq!(story.exit("app", 130), "Complete");
    assert_eq!(story.assign(|it| it.ended = true), "");
    assert_eq!(story.drop_allocation(), "remove");
    assert!(story.disk.allocations.is_empty() && story.disk.specs.is_empty());
}

#[test]
fn the_signal_waits_for_no_disk() {
    let mut story = Story::started(service([task("app")]));
    story.crash_before = Some(|action| matches!(action, Action::Save(_)));
    assert_eq!(story.stop(), "signal app, crash");
}

#[test]
fn a_stubborn_task_is_killed_and_then_named_as_overdue() {
    let mut story = Story::started(service([task("app")]));
    story.stop();
    assert_eq!(story.wait(4.9), "Running");
    assert_eq!(story.wait(0.1), "kill app");
    assert_eq!(story.wait(2.0), "kill app, kill app, Running");
    assert_eq!(story.report().overdue.as_deref(), Some("the killed processes of task \"app\" to exit"));
    assert_eq!(story.exit("app", 0), "Complete");
    assert_eq!(story.report().overdue, None);
}

#[test]
fn stopped_means_that_every_descendant_is_gone() {
    let mut story = Story::started(batch([task("app")]));
    let leave_a_daemon = |seen: &mut Seen| {
        end(seen, Exit::Code(0));
        seen.processes = true;
    };
    assert_eq!(story.change_host("app", leave_a_daemon), "kill app");
    assert_eq!(story.change_host("app", |seen| seen.processes = false), "Complete");
}

#[test]
fn both_shutdown_delays_pass_before_the_signal_even_across_a_restart() {
    let mut story = Story::started(delayed());
    assert_eq!(story.stop(), "");
    story.wait(5.0);
    story.restart_agent();
    assert_eq!(story.wait(7.9), "Running");
    assert_eq!(story.wait(0.1), "signal app");
}

#[test]
fn stop_now_cuts_a_shutdown_delay_short() {
    let mut story = Story::started(delayed());
    story.stop();
    assert_eq!(story.assign(|it| it.desired = Desired::StopNow), "signal app");
}

#[test]
fn a_stop_cancels_a_restart_delay_a_hook_and_a_launch() {
    let mut story = Story::started(service([task("app")]));
    story.exit("app", 1);
    assert_eq!(story.stop(), "Complete");

    let mut story = Story::started(service([hook("init", Hook::Prestart, false), task("app")]));
    assert_eq!(story.stop(), "signal init");
    assert_eq!(story.exit("init", 0), "Complete");

    let mut story = Story::new(service([task("app")]));
    story.crash_before = Some(|action| matches!(action, Action::Launch { .. }));
    story.assign(|_| {});
    let record = Some(Record { run: 1, state: RunState::Starting });
    story.host.tasks.insert("app".into(), Seen { supervisor: true, record, ..Seen::default() });
    assert_eq!(story.stop(), "kill app");
}

#[test]
fn an_allocation_first_seen_stopped_starts_nothing() {
    let job = || service([task("app"), hook("cleanup", Hook::Poststop, false)]);
    assert_eq!(Story::new(job()).stop(), "Complete");
    assert_eq!(Story::new(job()).assign(|it| it.ended = true), "");
}

#[test]
fn a_lost_allocation_is_killed_with_no_delay_and_no_hook() {
    let mut job = delayed();
    job.task_groups[0].tasks.push(hook("cleanup", Hook::Poststop, false));
    let mut story = Story::started(job);
    assert_eq!(story.assign(|it| it.ended = true), "kill app");
    assert_eq!(story.exit("app", 137), "Complete");
}

#[test]
fn a_poststop_task_cannot_hold_up_a_stop_for_ever() {
    let mut story = Story::started(service([task("app"), hook("cleanup", Hook::Poststop, false)]));
    story.stop();
    assert_eq!(story.exit("app", 0), "launch cleanup, Running");
    assert_eq!(story.wait(59.9), "Running");
    assert_eq!(story.report().overdue.as_deref(), Some("poststop task \"cleanup\" to finish"));
    assert_eq!(story.wait(0.1), "signal cleanup");
    assert_eq!(story.exit("cleanup", 130), "Complete");
}

#[test]
fn only_an_ended_allocation_loses_its_folder_to_disk_pressure() {
    let mut story = Story::started(batch([task("app")]));
    assert_eq!(story.agent.evict(), None);
    story.exit("app", 0);
    story.assign(|it| it.ended = true);
    assert_eq!(story.agent.evict(), Some(ID));
    assert_eq!(story.settle(), "remove");
    assert_eq!(story.agent.evict(), None);
    story.restart_agent();
    assert_eq!(story.hear(), "");
}
