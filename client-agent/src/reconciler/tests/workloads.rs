use drover_jobspec::{Disconnect, runtime::Progress};

use super::*;

fn stopping_after(seconds: i64) -> Story {
    let mut job = service([task("app")]);
    let stop_on_client_after = GoDuration::from_secs(seconds);
    job.task_groups[0].disconnect = Some(Box::new(Disconnect { stop_on_client_after, ..Default::default() }));
    let mut story = Story::started(job);
    assert_eq!(story.wait(START_GRACE.as_secs_f64()), "");
    story.agent.contact(story.now);
    story
}

#[test]
fn a_group_stops_and_fails_once_the_servers_have_been_silent_for_its_limit() {
    let mut story = stopping_after(30);
    assert_eq!(story.wait(29.0), "");
    story.agent.contact(story.now);
    assert_eq!(story.wait(29.9), "");
    assert_eq!(story.wait(0.1), "signal app");
    assert_eq!(story.exit("app", 0), "Failed");
    assert!(format!("{:?}", story.events("app")).contains("stop_on_client_after of 30s"));
}

#[test]
fn the_wait_between_two_heartbeats_is_not_silence() {
    let mut story = stopping_after(1);
    for _ in 0..3 {
        story.agent.contact(story.now + Duration::from_secs(10));
        assert_eq!(story.wait(10.0), "");
    }
    assert_eq!(story.wait(1.0), "signal app");
}

#[test]
fn neither_the_servers_nor_a_restart_bring_back_what_silence_stopped() {
    let mut story = stopping_after(30);
    assert_eq!(story.wait(30.0), "signal app");
    story.restart_agent();
    story.agent.contact(story.now);
    story.hear();
    assert_eq!(story.exit("app", 0), "Failed");
    assert_eq!(story.wait(600.0), "");
}

#[test]
fn other_groups_run_on_however_long_the_silence() {
    assert_eq!(Story::started(service([task("app")])).wait(86_400.0), "");
}

#[test]
fn each_registration_is_followed_by_a_fresh_report() {
    let mut story = Story::started(service([task("app")]));
    for _ in 0..2 {
        let before = story.report().sequence;
        story.agent.registered(story.view).unwrap();
        assert_eq!(story.settle(), "Running");
        assert!(story.report().sequence > before);
    }
}

#[test]
fn a_clean_exit_completes_only_the_job_types_that_are_meant_to_end() {
    for (job_type, progress) in [
        (JobType::Service, Progress::Pending),
        (JobType::System, Progress::Pending),
        (JobType::Batch, Progress::Complete),
        (JobType::Sysbatch, Progress::Complete),
    ] {
        let mut story = Story::started(Job { job_type, ..service([task("app")]) });
        story.exit("app", 0);
        assert_eq!(story.report().progress, progress);
    }
}

#[test]
fn a_sticky_disk_is_evicted_last_and_never_from_under_a_waiting_heir() {
    let [sticky, plain, heir] = [1, 2, 3].map(|number| AllocId(Uuid::from_u128(number)));
    let mut story = Story::new(service([task("app")]));
    let mut sticky_job = story.job.clone();
    sticky_job.task_groups[0].ephemeral_disk.sticky = true;
    let key = |version| SpecKey { job: Incarnation(1), version: Version(version) };
    let mut tell = |all: &[(AllocId, u64, Option<AllocId>)]| {
        let like = &story.assignment;
        let assignments = all.iter().map(|&(id, version, inherits)| Assignment {
            placement: Placement { id, inherits, ..like.placement.clone() },
            spec: key(version as _),
            ended: inherits.is_none(),
            ..like.clone()
        });
        let specs = [(key(0), Arc::new(story.job.clone())), (key(1), Arc::new(sticky_job.clone()))].into();
        story.agent.listed(story.view, all.iter().map(|it| (it.0, like.modify_index))).unwrap();
        story.agent.fetched(Fetched { view: story.view, assignments: assignments.collect(), specs }).unwrap();
        story.agent.turn(story.now, |_| Some(Observed::default()));
        let mut agent = story.agent.clone();
        std::iter::from_fn(|| agent.evict()).collect::<Vec<_>>()
    };
    assert_eq!(tell(&[(sticky, 1, None), (plain, 0, None)]), [plain, sticky]);
    assert_eq!(tell(&[(sticky, 1, None), (plain, 0, None), (heir, 1, Some(sticky))]), [plain]);
}
