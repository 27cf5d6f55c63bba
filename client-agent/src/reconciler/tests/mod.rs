//! Stories about one allocation on a modelled host. Each step returns what the agent did about it.

mod faults;
mod health;
mod running;
mod services;
mod stopping;
mod workloads;

use drover_jobspec::{
    GoDuration, Hook, Job, JobType, Lifecycle, Task, TaskGroup,
    runtime::{
        Assignment, ClusterId, Desired, Epoch, Exit, Incarnation, Placement, SpecKey, TaskEventKind, Version,
    },
};
use uuid::Uuid;

use super::*;

const ID: AllocId = AllocId(Uuid::from_u128(1));
const CLUSTER: ClusterId = ClusterId(Uuid::from_u128(2));

fn task(name: &str) -> Task {
    Task { name: name.into(), ..Task::default() }
}

fn hook(name: &str, hook: Hook, sidecar: bool) -> Task {
    Task { lifecycle: Some(Lifecycle { hook, sidecar }), ..task(name) }
}

fn service(tasks: impl IntoIterator<Item = Task>) -> Job {
    let group = TaskGroup { name: "web".into(), tasks: tasks.into_iter().collect(), ..TaskGroup::default() };
    Job { task_groups: vec![group], ..Job::default() }
}

fn batch(tasks: impl IntoIterator<Item = Task>) -> Job {
    Job { job_type: JobType::Batch, ..service(tasks) }
}

struct Story {
    agent: Reconciler,
    disk: Saved,
    host: Observed,
    now: Timestamp,
    view: View,
    job: Job,
    assignment: Assignment,
    report: Option<Report>,
    probe: Option<Probe>,
    /// The agent dies before the first action that this matches.
    crash_before: Option<fn(&Action) -> bool>,
}

impl Story {
    fn new(job: Job) -> Self {
        let now = Timestamp(1_000_000_000_000);
        let placement = Placement {
            id: ID,
            group: "web".into(),
            slot: 0,
            address: [127, 0, 0, 1].into(),
            ports: vec![],
            inherits: None,
        };
        Self {
            agent: Reconciler::restore(Saved::default(), now),
            disk: Saved::default(),
            host: Observed::default(),
            now,
            view: View { cluster: CLUSTER, epoch: Epoch(1), index: Index(10) },
            job,
            assignment: Assignment {
                placement,
                modify_index: Index(10),
                spec: SpecKey { job: Incarnation(1), version: Version(0) },
                desired: Desired::Run,
                probation: None,
                ended: false,
                successor: None,
            },
            report: None,
            probe: None,
            crash_before: None,
        }
    }

    fn started(job: Job) -> Self {
        let mut story = Self::new(job);
        story.assign(|_| {});
        story
    }

    fn answer(&self) -> Fetched {
        let specs = [(self.assignment.spec, Arc::new(self.job.clone()))].into();
        Fetched { view: self.view, assignments: vec![self.assignment.clone()], specs }
    }

    fn assign(&mut self, change: impl FnOnce(&mut Assignment)) -> String {
        change(&mut self.assignment);
        self.view.index = self.view.index.next();
        self.assignment.modify_index = self.view.index;
        self.hear()
    }

    fn hear(&mut self) -> String {
        self.agent.listed(self.view, [(ID, self.assignment.modify_index)]).unwrap();
        self.agent.fetched(self.answer()).unwrap();
        self.settle()
    }

    fn stop(&mut self) -> String {
        self.assign(|it| it.desired = Desired::Stop)
    }

    fn drop_allocation(&mut self) -> String {
        self.view.index = self.view.index.next();
        self.agent.listed(self.view, []).unwrap();
        self.settle()
    }

    fn change_host(&mut self, task: &str, change: impl FnOnce(&mut Seen)) -> String {
        change(self.host.tasks.get_mut(task).unwrap());
        self.agent.touch(ID);
        self.settle()
    }

    fn exit(&mut self, task: &str, code: i32) -> String {
        self.change_host(task, |seen| end(seen, Exit::Code(code)))
    }

    fn answer_probe(&mut self, result: CheckState) -> String {
        self.agent.probed(&self.probe.take().unwrap(), result);
        self.settle()
    }

    /// The servers confirm the last report.
    fn commit(&mut self) -> String {
        self.agent.committed(self.report.as_ref().unwrap(), self.now);
        self.settle()
    }

    /// The worst of the checks, as last reported.
    fn health(&self) -> Option<CheckState> {
        self.report().checks.values().copied().max()
    }

    fn restart_agent(&mut self) -> String {
        self.agent = Reconciler::restore(self.disk.clone(), self.now);
        self.agent.touch(ID);
        self.settle()
    }

    /// Time passes, and the agent wakes only when it asked to.
    fn wait(&mut self, seconds: f64) -> String {
        let (until, mut said) = (self.now + Duration::from_secs_f64(seconds), Vec::new());
        while let Some(wake) = self.agent.next_wake().filter(|&wake| wake <= until) {
            self.now = self.now.max(wake);
            said.push(self.settle());
        }
        self.now = until;
        said.retain(|it| !it.is_empty());
        said.join(", ")
    }

    fn settle(&mut self) -> String {
        let mut said = Vec::new();
        while self.agent.next_wake().is_some_and(|wake| wake <= self.now) {
            for action in self.agent.turn(self.now, |_| Some(self.host.clone())) {
                if self.crash_before.take_if(|crashes| crashes(&action)).is_some() {
                    self.agent = Reconciler::restore(self.disk.clone(), self.now);
                    said.push("crash".to_owned());
                    break;
                }
                said.extend(self.perform(action));
            }
        }
        said.join(", ")
    }

    fn perform(&mut self, action: Action) -> Option<String> {
        match action {
            Action::Save(writes) => {
                writes.into_iter().for_each(|write| self.disk.apply(write));
                None
            }
            Action::Launch { task, run, .. } => {
                assert!(!self.host.task(&task).is_alive(), "{task} would run twice");
                let record = Some(Record { run, state: RunState::Started });
                let seen =
                    Seen { supervisor: true, processes: true, cgroup: true, record, ..Seen::default() };
                self.host.tasks.insert(task.clone(), seen);
                self.host.folder = true;
                self.agent.touch(ID);
                Some(format!("launch {task}"))
            }
            Action::Signal { task, .. } => Some(format!("signal {task}")),
            Action::Kill { task, .. } => Some(format!("kill {task}")),
            Action::Release { task, .. } => {
                self.host.tasks.get_mut(&task).unwrap().cgroup = false;
                None
            }
            Action::Tend { task, .. } => {
                self.host.tasks.get_mut(&task).unwrap().tended = true;
                Some(format!("tend {task}"))
            }
            Action::Prefetch { .. } => Some("prefetch".to_owned()),
            Action::Dismantle { .. } => Some("dismantle".to_owned()),
            Action::Remove { .. } => {
                self.host = Observed::default();
                Some("remove".to_owned())
            }
            Action::Probe { probe, .. } => {
                self.probe = Some(probe);
                Some("probe".to_owned())
            }
            Action::Report(mut reports) => {
                let report = reports.pop().unwrap();
                let verdict = report.verdict.map(|it| format!(" {:?}", it.health)).unwrap_or_default();
                let said = format!("{:?}{verdict}", report.progress);
                self.report = Some(report);
                Some(said)
            }
        }
    }

    fn report(&self) -> &Report {
        self.report.as_ref().unwrap()
    }

    fn events(&self, task: &str) -> Vec<&TaskEventKind> {
        self.report().tasks[task].events.iter().map(|event| &event.kind).collect()
    }
}

fn end(seen: &mut Seen, exit: Exit) {
    seen.record.as_mut().unwrap().state = RunState::Exited(exit);
    (seen.supervisor, seen.processes) = (false, false);
}
