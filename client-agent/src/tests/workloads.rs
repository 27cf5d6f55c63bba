use std::{collections::BTreeMap, fs, os::unix::fs::symlink};

use drover_jobspec::{
    Disconnect, DispatchPayload, GoDuration, Job, Parameterized,
    runtime::{AllocId, HostVolume, Progress, Room},
};

use super::agent::{ID, IDLE, Node, job};
use crate::Config;

const HEIR: AllocId = AllocId(uuid::Uuid::from_u128(8));

impl Node {
    /// Runs `job` to its end, in the place of the first allocation.
    fn hand_over(&self, job: Job) -> std::path::PathBuf {
        self.reports(|report| report.progress == Progress::Complete);
        self.change(|state| {
            let (first, _) = state.allocations.get_mut(&ID).unwrap();
            let mut heir = first.clone();
            first.ended = true;
            (heir.placement.id, heir.placement.inherits) = (HEIR, Some(ID));
            heir.spec.version.0 += 1;
            state.allocations.insert(HEIR, (heir, job));
        });
        self.sees("the heir to finish", |state| {
            state.reports.get(&HEIR).filter(|it| it.progress == Progress::Complete).map(drop)
        });
        self.folder().with_file_name(HEIR.to_string())
    }
}

fn dispatched(script: &str, file: &str) -> Job {
    let mut job = Job { parameterized_job: Some(Box::new(Parameterized::default())), ..job(script) };
    job.id = "parent".into();
    job.task_groups[0].tasks[0].dispatch_payload = Some(Box::new(DispatchPayload { file: file.into() }));
    job.task_groups[0].tasks[0].restart_policy.attempts = 0;
    job.dispatched("child".into(), &BTreeMap::new(), b"payload".to_vec()).unwrap()
}

#[test]
fn an_heir_takes_over_the_data_and_local_folders() {
    let node = Node::running(job("printf a >local/a; printf b >../alloc/data/b; printf c >tmp/c"));
    let heir = node.hand_over(job("cat local/* ../alloc/data/* tmp/* >seen; true"));
    assert_eq!(fs::read_to_string(heir.join("app/seen")).unwrap(), "ab");
    assert!(!node.folder().join("app/local").exists());
}

#[test]
fn an_heir_does_not_take_a_symlink_for_a_sticky_disk() {
    let node = Node::running(job("printf a >tmp/a; rmdir local; ln -s $PWD/tmp local"));
    let heir = node.hand_over(job("true"));
    assert_eq!(fs::read_dir(heir.join("app/local")).unwrap().count(), 0);
    assert!(node.folder().join("app/tmp/a").exists());
}

#[test]
fn a_dispatched_task_finds_its_payload_and_its_parent() {
    let node = Node::running(dispatched("echo $(cat local/in/it) $NOMAD_JOB_PARENT_ID >seen", "./in/it"));
    node.reports(|report| report.progress == Progress::Complete);
    assert_eq!(fs::read_to_string(node.folder().join("app/seen")).unwrap(), "payload parent\n");
}

#[test]
fn a_payload_is_never_written_outside_local() {
    for (file, progress) in
        [("../it", Progress::Failed), ("out/it", Progress::Failed), ("it", Progress::Complete)]
    {
        let mut node = Node::new();
        let (task, local) = (node.folder().join("app"), node.folder().join("app/local"));
        fs::create_dir_all(&local).unwrap();
        symlink(&task, local.join("out")).unwrap();
        symlink(task.join("it"), local.join("it")).unwrap();
        node.place(dispatched("true", file), Vec::new());
        node.start();
        node.reports(|report| report.progress == progress);
        assert!(!task.join("it").exists(), "{file}");
    }
}

#[test]
fn an_agent_with_no_servers_stops_a_group_that_asks_for_that() {
    let mut job = job(IDLE);
    let stop_on_client_after = GoDuration::from_secs(1);
    job.task_groups[0].disconnect = Some(Box::new(Disconnect { stop_on_client_after, ..Default::default() }));
    let mut node = Node::running(job);
    let task = node.task();
    node.stop();
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let servers = std::mem::replace(&mut node.config.servers, vec![mute.local_addr().unwrap().to_string()]);
    node.start();
    super::eventually("the task to stop", || (!task.is_alive()).then_some(()));
    node.stop();
    node.config.servers = servers;
    node.start();
    node.reports(|report| report.progress == Progress::Failed);
}

#[test]
fn an_agent_does_not_start_with_an_offer_that_it_cannot_keep() {
    let node = Node::new();
    let base = || node.config.clone();
    let path = node.config.data_dir.join("missing").to_string_lossy().into_owned();
    let host_volumes = [("cache".to_owned(), HostVolume { path, read_only: false })].into();
    let reserved = Room { memory_mb: 101, ..Room::default() };
    for (config, words) in [
        (Config { host_volumes, ..base() }, "as the host volume \"cache\""),
        (Config { memory_mb: Some(100), reserved, ..base() }, "--reserved-memory-mb is 101"),
        (Config { node_pool: "all".into(), ..base() }, "can't be a node's pool"),
    ] {
        let error = node.runtime.block_on(crate::run(config, Default::default())).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
