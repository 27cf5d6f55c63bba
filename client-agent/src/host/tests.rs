//! Real supervisors and real processes, with cgroups and without.

use std::path::PathBuf;

use drover_jobspec::runtime::Exit;
use rustix::mount::mount_bind;
use tokio::runtime::Runtime;

use super::{layout::Owner, process::Process, *};
use crate::{
    reconciler::{RunState, Seen},
    supervisor::{LogLimits, Program},
    tests::{PATIENCE, eventually, process_in, skip},
};

const ID: AllocId = AllocId(uuid::Uuid::from_u128(7));
const TASK: &str = "a task.with spaces";
/// Leaves a daemon that ignores every signal it can, and waits until it is up.
const DAEMON: &str = "(setsid sh -c 'trap \"\" INT TERM HUP; echo $$ >daemon; exec sleep 600' &)
                      until [ -s daemon ]; do sleep 0.01; done";
const IDLE: &str = "echo $$ >main; echo $PPID >supervisor; exec sleep 600";

struct Rig {
    host: Host,
    has_cgroups: bool,
    runtime: Runtime,
    _folder: tempfile::TempDir,
}

fn survey(layout: Layout, has_cgroups: bool, runtime: &Runtime) -> Host {
    let cgroups = if has_cgroups { Cgroups::find(&layout.owner) } else { Err(io::Error::other("off")) };
    Host::survey_with(cgroups, layout, runtime.handle().clone()).unwrap()
}

fn with_and_without_cgroups(test: impl Fn(&mut Rig)) {
    for has_cgroups in [false, true] {
        let (folder, runtime) = (tempfile::tempdir().unwrap(), Runtime::new().unwrap());
        let layout = Layout { owner: Owner::new("node", folder.path()), data_dir: folder.path().to_owned() };
        let host = survey(layout, has_cgroups, &runtime);
        match host.lacks_cgroups().filter(|_| has_cgroups) {
            Some(reason) => skip("the half of a test that needs cgroups", reason),
            None => test(&mut Rig { host, has_cgroups, runtime, _folder: folder }),
        }
    }
}

fn script(text: &str) -> Program {
    Program {
        command: "sh".into(),
        args: vec!["-c".into(), text.into()],
        env: [("PATH".into(), "/usr/bin:/bin".into())].into(),
        logs: Some(LogLimits { files: 2, file_bytes: 1 << 20 }),
        ..Program::default()
    }
}

impl Rig {
    fn launch(&mut self, run: u32, program: Program) {
        self.host.launch(ID, TASK, run, Ok(Runnable::Program(Box::new(program))));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.host.layout().alloc_dir(ID).join(TASK).join(name)
    }

    fn process(&self, name: &str) -> Process {
        process_in(&self.path(name))
    }

    fn log(&self, suffix: &str) -> String {
        fs::read_to_string(self.path(&format!("../alloc/logs/{TASK}.{suffix}"))).unwrap()
    }

    fn restart_agent(&mut self) {
        self.host = survey(self.host.layout().clone(), self.has_cgroups, &self.runtime);
        assert_eq!(self.host.ids(), [ID]);
    }

    /// Looks again only when the host says that something changed, as the engine does.
    fn until(&mut self, holds: impl Fn(&Seen) -> bool) -> Seen {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let seen = self.host.observe(ID).unwrap().tasks.remove(TASK).unwrap_or_default();
            if holds(&seen) {
                return seen;
            }
            self.host.changes().block_until_any(PATIENCE);
            assert!(Instant::now() < deadline, "no notice came after {seen:?}");
        }
    }

    fn started(&mut self) {
        self.until(|seen| seen.record.as_ref().is_some_and(|it| it.state == RunState::Started));
    }

    fn end(&mut self) -> RunState {
        self.until(|seen| !seen.is_alive()).record.unwrap().state
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        survey(self.host.layout().clone(), self.has_cgroups, &self.runtime).clear(PATIENCE).unwrap();
    }
}

#[test]
fn a_task_that_exits_leaves_its_status_and_logs_and_no_daemon() {
    with_and_without_cgroups(|rig| {
        let wait = "until [ -e go ]; do sleep 0.01; done";
        rig.launch(1, script(&format!("{DAEMON}; {wait}; echo out; echo err >&2; exit 7")));
        let daemon = rig.process("daemon");
        fs::write(rig.path("go"), "").unwrap();
        assert_eq!(rig.end(), RunState::Exited(Exit::Code(7)));
        assert!(!daemon.is_alive());
        assert_eq!([rig.log("stdout.0"), rig.log("stderr.0")], ["out\n", "err\n"]);
    });
}

#[test]
fn a_new_agent_adopts_a_task_and_can_signal_it() {
    with_and_without_cgroups(|rig| {
        rig.launch(1, script(IDLE));
        rig.started();
        rig.restart_agent();
        assert!(rig.until(|seen| seen.processes).supervisor);
        rig.host.signal(ID, TASK, Signal::USR1).unwrap();
        assert_eq!(rig.end(), RunState::Exited(Exit::Signal(Signal::USR1.as_raw())));
    });
}

#[test]
fn a_run_that_is_launched_twice_runs_once() {
    with_and_without_cgroups(|rig| {
        for run in [1, 1, 2] {
            rig.launch(run, script(&format!("echo {run}")));
            assert_eq!(rig.end(), RunState::Exited(Exit::Code(0)));
        }
        assert_eq!(rig.log("stdout.0"), "1\n2\n");
    });
}

#[test]
fn the_processes_of_a_killed_supervisor_are_still_seen_and_killed() {
    with_and_without_cgroups(|rig| {
        rig.launch(1, script(&format!("{DAEMON}; {IDLE}")));
        rig.started();
        let [supervisor, main, daemon] = ["supervisor", "main", "daemon"].map(|name| rig.process(name));
        supervisor.signal(Signal::KILL).unwrap();
        assert!(rig.until(|seen| !seen.supervisor).processes);
        rig.host.signal(ID, TASK, Signal::TERM).unwrap();
        let unseen = RunState::Exited(Exit::Unknown);
        assert!(rig.until(|seen| seen.record.as_ref().is_some_and(|it| it.state == unseen)).processes);
        rig.host.kill(ID, TASK).unwrap();
        assert_eq!(rig.end(), unseen);
        eventually("both to exit", || (!main.is_alive() && !daemon.is_alive()).then_some(()));
    });
}

#[test]
fn a_frozen_supervisor_does_not_hold_up_a_kill() {
    with_and_without_cgroups(|rig| {
        rig.launch(1, script(IDLE));
        rig.started();
        rig.process("supervisor").signal(Signal::STOP).unwrap();
        rig.host.kill(ID, TASK).unwrap();
        assert_eq!(rig.end(), RunState::Exited(Exit::Signal(9)));
    });
}

#[test]
fn leftovers_are_found_without_the_data_folder_and_another_agents_are_not() {
    with_and_without_cgroups(|rig| {
        rig.launch(1, script(&format!("{DAEMON}; {IDLE}")));
        let [main, daemon] = ["main", "daemon"].map(|name| rig.process(name));
        rig.host.layout().remove(ID).unwrap();

        let layout = rig.host.layout().clone();
        let neighbour = Layout { owner: Owner::new("neighbour", &layout.data_dir), ..layout.clone() };
        assert_eq!(survey(neighbour, rig.has_cgroups, &rig.runtime).clear(PATIENCE).unwrap().len(), 0);
        assert!(main.is_alive());

        assert_eq!(survey(layout.clone(), rig.has_cgroups, &rig.runtime).clear(PATIENCE).unwrap().len(), 1);
        assert!(!main.is_alive() && !daemon.is_alive());
        assert_eq!(survey(layout, rig.has_cgroups, &rig.runtime).ids(), []);
    });
}

#[test]
fn a_start_that_cannot_work_names_its_cause() {
    with_and_without_cgroups(|rig| {
        let cases = [
            (Program { command: "no-such-command".into(), ..script("") }, "\"no-such-command\""),
            (Program { user: Some("no-such-user".into()), ..script("") }, "no user \"no-such-user\""),
            (
                Program { work_dir: Some("/no/such/folder".into()), ..script("") },
                "can't enter /no/such/folder",
            ),
            (script("a\0b"), "nul byte"),
        ];
        for (run, (program, expected)) in (1..).zip(cases) {
            rig.launch(run, program);
            let RunState::Refused(refusal) = rig.end() else { panic!("it started") };
            assert!(refusal.lasting && refusal.cause.contains(expected), "{refusal:?}");
        }
    });
}

#[test]
fn a_supervisor_shows_nothing_of_its_task_and_passes_on_nothing_of_its_own() {
    with_and_without_cgroups(|rig| {
        rig.launch(1, script(IDLE));
        let (supervisor, main) = (rig.process("supervisor"), rig.process("main"));
        let read =
            |it: &Process, file| fs::read_to_string(format!("/proc/{}/{file}", it.pid.as_raw_pid())).unwrap();
        assert_eq!(read(&supervisor, "environ"), "");
        assert!(!read(&supervisor, "cmdline").contains("sleep"));
        eventually("the exec", || (read(&main, "comm") == "sleep\n").then_some(()));
        assert!(read(&main, "status").contains("SigBlk:\t0000000000000000"));
        let files = PathBuf::from(format!("/proc/{}/fd", main.pid.as_raw_pid()));
        eventually("only the standard three files", || (names_in(&files).len() == 3).then_some(()));
    });
}

#[test]
fn a_task_runs_as_its_user_and_owns_its_folders() {
    if !rustix::process::geteuid().is_root() {
        return skip("the test of `user`", "it needs root");
    }
    with_and_without_cgroups(|rig| {
        rustix::fs::chmod(&rig.host.layout().data_dir, 0o755.into()).unwrap();
        let text = "touch local/a secrets/b tmp/c ../alloc/data/d && echo $(id -un) $USER >/dev/stdout";
        rig.launch(1, Program { user: Some("nobody".into()), ..script(text) });
        assert_eq!(rig.end(), RunState::Exited(Exit::Code(0)));
        assert_eq!(rig.log("stdout.0"), "nobody nobody\n");
    });
}

#[test]
fn removal_detaches_mounts_and_spares_what_is_behind_them() {
    let folder = tempfile::tempdir().unwrap();
    let (volume, doomed) = (folder.path().join("volume"), folder.path().join("doomed"));
    fs::create_dir(&volume).unwrap();
    fs::create_dir_all(doomed.join("secrets")).unwrap();
    fs::write(volume.join("data"), "kept").unwrap();
    fs::write(doomed.join("file"), "").unwrap();
    if let Err(error) = mount_bind(volume.join("data"), doomed.join("file")) {
        return skip("the test of mounts", error);
    }
    for _ in 0..2 {
        mount_bind(&volume, doomed.join("secrets")).unwrap();
    }
    let _busy = fs::File::open(doomed.join("secrets/data")).unwrap();
    folder::remove_tree(&doomed).unwrap();
    assert!(!doomed.exists());
    assert_eq!(fs::read_to_string(volume.join("data")).unwrap(), "kept");
}
