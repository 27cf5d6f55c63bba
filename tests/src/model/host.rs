//! A host's processes, cgroups and folders, as far as an agent can see and change them.

use std::{collections::BTreeMap, time::Duration};

use drover_agent::reconciler::{Observed, Record, Refusal, RunState, Seen, Subject};
use drover_jobspec::{
    GoDuration, Task,
    runtime::{AllocId, Exit},
};

use super::timeline::LATENCY;

const SIGKILL: i32 = 9;
const SIGINT: i32 = 2;

/// What a task's program does. A job says so in the task's environment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Behaviour {
    #[default]
    Serve,
    Crash,
    /// Ignores its signal.
    Linger,
    /// Leaves a descendant that outlives it.
    Daemonise,
    /// Runs, and fails its checks.
    Ail,
    NotStart,
}

impl Behaviour {
    pub(crate) const VARIABLE: &str = "DOES";
    /// Holds the time after which it exits cleanly.
    pub(crate) const WORK: &str = "TAKES";

    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "crash" => Self::Crash,
            "linger" => Self::Linger,
            "daemonise" => Self::Daemonise,
            "ail" => Self::Ail,
            "not-start" => Self::NotStart,
            _ => return None,
        })
    }

    fn of(task: &Task) -> Self {
        task.env.get(Self::VARIABLE).and_then(|name| Self::named(name)).unwrap_or_default()
    }
}

#[derive(Default)]
pub(crate) struct Host {
    /// Each has a folder.
    pub(crate) allocations: BTreeMap<AllocId, BTreeMap<String, Run>>,
    /// Faults have ended, so programs that would fail now serve.
    pub(crate) is_cured: bool,
    pub(crate) launches: u64,
}

/// The latest run of one task.
pub(crate) struct Run {
    number: u32,
    behaviour: Behaviour,
    /// How long it takes, if it is meant to finish.
    work: Option<Duration>,
    pub(crate) supervisor: bool,
    pub(crate) main: bool,
    pub(crate) daemon: bool,
    pub(crate) cgroup: bool,
    record: Option<RunState>,
}

/// Something that happens to a run by itself, a little later.
pub(crate) struct Change {
    pub(super) id: AllocId,
    task: String,
    run: u32,
    kind: ChangeKind,
}

#[derive(Clone, Copy)]
enum ChangeKind {
    Start,
    Exit(Exit),
    Killed,
}

pub(super) type Later = Option<(Duration, Change)>;

impl Run {
    pub(crate) fn is_alive(&self) -> bool {
        self.supervisor || self.main || self.daemon
    }

    fn exit(&mut self, exit: Exit) {
        if self.main && self.supervisor {
            self.record = Some(RunState::Exited(exit));
        }
        self.main = false;
        self.supervisor &= self.daemon;
    }
}

impl Host {
    pub(super) fn observe(&self, id: AllocId) -> Observed {
        let seen = |run: &Run| Seen {
            supervisor: run.supervisor,
            processes: run.main || run.daemon,
            cgroup: run.cgroup,
            record: run.record.clone().map(|state| Record { run: run.number, state }),
            ..Seen::default()
        };
        let tasks = self.allocations.get(&id);
        let observed = tasks.into_iter().flatten().map(|(name, run)| (name.clone(), seen(run)));
        Observed { folder: tasks.is_some(), tasks: observed.collect(), ..Observed::default() }
    }

    pub(crate) fn run(&self, id: AllocId, task: &str) -> Option<&Run> {
        self.allocations.get(&id)?.get(task)
    }

    pub(super) fn launch(&mut self, Subject { placement, job }: &Subject, task: &str, number: u32) -> Later {
        let spec = job.group(&placement.group)?.task(task)?;
        let work =
            spec.env.get(Behaviour::WORK).and_then(|work| work.parse::<GoDuration>().ok()).map(Into::into);
        let behaviour = Behaviour::of(spec);
        let record = Some(RunState::Starting);
        let run = Run {
            number,
            behaviour,
            work,
            supervisor: true,
            main: false,
            daemon: false,
            cgroup: true,
            record,
        };
        self.allocations.entry(placement.id).or_default().insert(task.to_owned(), run);
        self.launches += 1;
        self.later(LATENCY, placement.id, task, ChangeKind::Start)
    }

    pub(super) fn signal(&self, id: AllocId, task: &str) -> Later {
        self.run(id, task).filter(|run| run.behaviour != Behaviour::Linger)?;
        self.later(LATENCY, id, task, ChangeKind::Exit(Exit::Signal(SIGINT)))
    }

    pub(super) fn kill(&self, id: AllocId, task: &str) -> Later {
        self.later(LATENCY, id, task, ChangeKind::Killed)
    }

    pub(super) fn release(&mut self, id: AllocId, task: &str) {
        if let Some(run) = self.run_mut(id, task) {
            run.cgroup = run.is_alive();
        }
    }

    pub(super) fn passes_checks(&self, id: AllocId) -> bool {
        let mut runs = self.allocations.get(&id).into_iter().flat_map(BTreeMap::values);
        runs.all(|run| self.is_cured || run.behaviour != Behaviour::Ail)
    }

    pub(super) fn apply(&mut self, Change { id, task, run: number, kind }: Change) -> Later {
        let is_cured = self.is_cured;
        let run = self.run_mut(id, &task).filter(|run| run.number == number)?;
        match (kind, run.behaviour) {
            (ChangeKind::Start, _) if !run.supervisor => {}
            (ChangeKind::Start, Behaviour::NotStart) if !is_cured => {
                let refusal = Refusal { cause: "no such program".into(), lasting: false };
                (run.supervisor, run.record) = (false, Some(RunState::Refused(refusal)));
            }
            (ChangeKind::Start, behaviour) => {
                (run.main, run.daemon, run.record) =
                    (true, behaviour == Behaviour::Daemonise, Some(RunState::Started));
                let (life, code) = match behaviour {
                    Behaviour::Crash if !is_cured => (Duration::from_millis(500), 1),
                    _ => (run.work?, 0),
                };
                return self.later(life, id, &task, ChangeKind::Exit(Exit::Code(code)));
            }
            (ChangeKind::Exit(exit), _) if run.main => run.exit(exit),
            (ChangeKind::Exit(_), _) => {}
            (ChangeKind::Killed, _) => {
                run.daemon = false;
                run.exit(Exit::Signal(SIGKILL));
            }
        }
        None
    }

    pub(crate) fn crash(&mut self, id: AllocId, task: &str) {
        self.run_mut(id, task).filter(|run| run.main).into_iter().for_each(|run| run.exit(Exit::Code(1)));
    }

    pub(crate) fn kill_supervisor(&mut self, id: AllocId, task: &str) {
        self.run_mut(id, task).into_iter().for_each(|run| run.supervisor = false);
    }

    /// Only the records of runs that had ended are on the disk.
    pub(super) fn lose_power(&mut self) {
        for run in self.allocations.values_mut().flat_map(BTreeMap::values_mut) {
            (run.supervisor, run.main, run.daemon, run.cgroup) = (false, false, false, false);
            run.record.take_if(|state| matches!(state, RunState::Starting | RunState::Started));
        }
    }

    /// The records were in the data folder. The processes don't mind.
    pub(super) fn lose_records(&mut self) {
        self.allocations.values_mut().flat_map(BTreeMap::values_mut).for_each(|run| run.record = None);
    }

    fn run_mut(&mut self, id: AllocId, task: &str) -> Option<&mut Run> {
        self.allocations.get_mut(&id)?.get_mut(task)
    }

    fn later(&self, delay: Duration, id: AllocId, task: &str, kind: ChangeKind) -> Later {
        Some((delay, Change { id, task: task.to_owned(), run: self.run(id, task)?.number, kind }))
    }
}
