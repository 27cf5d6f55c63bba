//! One task on the host: its supervisor, its processes and the record of its run.

use std::{
    io,
    os::{fd::OwnedFd, unix::process::CommandExt},
    path::PathBuf,
    process::{Command, Stdio},
    sync::{Arc, LazyLock},
};

use drover_jobspec::runtime::{AllocId, Exit};
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::io::Interest;

use super::{
    Surroundings,
    cgroup::Cgroup,
    layout::{MARK, is_task_name},
    process::{self, Process},
    watch::Watch,
};
use crate::{
    reconciler::{Record, Refusal, RunState, Seen},
    supervisor::{
        self, Launch, Runnable,
        status::{Stage, Status},
    },
};

/// The limit that the agent was started with, which its tasks get.
static OPEN_FILES: LazyLock<Rlimit> = LazyLock::new(|| getrlimit(Resource::Nofile));

/// The agent holds a descriptor for each task.
pub(super) fn raise_open_file_limit() {
    let _ = setrlimit(Resource::Nofile, Rlimit { current: OPEN_FILES.maximum, ..*OPEN_FILES });
}

/// Where a task's things are, going by its name alone.
pub(super) struct Site<'a> {
    pub around: &'a Surroundings,
    pub id: AllocId,
    pub task: &'a str,
}

#[derive(Clone, Debug)]
pub(crate) enum Whereabouts {
    Container(String),
    Process { main: process::Identity, cgroup: Option<PathBuf> },
}

/// Our handles on a task.
#[derive(Default)]
pub(super) struct Trace {
    supervisor: Option<(Process, Watch)>,
    /// The supervisor's standard output, until the task has started. It ends then, or says what failed.
    handshake: Option<(Arc<OwnedFd>, Watch)>,
    /// For processes that have no supervisor.
    orphans: Option<Watch>,
    /// The run that we launched, until its supervisor has recorded it.
    unrecorded: Option<u32>,
    /// A run that failed before it could be recorded.
    refused: Option<Record>,
    /// A search of all processes found none of this task, and none was launched since.
    is_swept: bool,
}

impl Trace {
    pub(super) fn adopt(&mut self, site: &Site<'_>, supervisor: Process, handshake: Option<OwnedFd>) {
        let watch = |file: &Arc<_>| site.around.changes.watch(site.id, Arc::clone(file), Interest::READABLE);
        self.handshake = handshake.map(Arc::new).map(|pipe| (Arc::clone(&pipe), watch(&pipe)));
        self.supervisor = Some((supervisor.clone(), watch(&supervisor.handle)));
    }

    /// The supervisor is looked at first, so that once it is seen gone, the record is its last word.
    pub(super) fn observe(&mut self, site: &Site<'_>) -> io::Result<Seen> {
        if let Some((gone, _)) = self.supervisor.take_if(|(process, _)| !process.is_alive()) {
            gone.reap();
        }
        let (supervisor, status) = (self.supervisor.is_some(), site.status()?);
        self.follow_launch(status.as_ref());

        self.orphans = None;
        let watch =
            |file, interest| (!supervisor).then(|| site.around.changes.watch(site.id, file, interest));
        let events = site.cgroup().map_or(Ok(None), |cgroup| cgroup.events())?;
        let cgroup = events.is_some() || site.cgroup().is_some_and(|cgroup| cgroup.has_twins());
        let container = status.as_ref().is_some_and(|status| status.container.is_some() && !status.cleared);
        let processes = if let Some((file, is_populated)) = events {
            self.orphans = is_populated.then(|| watch(Arc::new(file.into()), Interest::PRIORITY)).flatten();
            is_populated
        } else if self.is_swept || status.as_ref().is_some_and(|status| status.cleared) {
            false
        } else if supervisor {
            status.as_ref().is_some_and(|status| !matches!(status.stage, Stage::Refused(_)))
        } else if status.is_none() && site.cgroup().is_some() {
            false
        } else {
            self.orphans = site.strays()?.pop().and_then(|stray| watch(stray.handle, Interest::READABLE));
            self.is_swept = self.orphans.is_none();
            !self.is_swept
        };
        let (mut record, address) = (status.as_ref().map(record), status.as_ref().and_then(|it| it.address));
        if let Some(Status { run, stage: Stage::Contained, .. }) = status.as_ref().filter(|_| !supervisor) {
            record = Some(Record { run: *run, state: RunState::Exited(Exit::Unknown) });
        } else if let Some(Status { run, stage: Stage::Started(main), .. }) = status.filter(|_| !supervisor) {
            // With no supervisor, it falls to us to notice that the main process has ended.
            match main.find()? {
                Some(main) => self.orphans = watch(main.handle, Interest::READABLE),
                None => record = Some(Record { run, state: RunState::Exited(Exit::Unknown) }),
            }
        }
        Ok(Seen {
            supervisor,
            processes,
            container,
            address,
            cgroup,
            record: self.refused.clone().or(record),
            ..Seen::default()
        })
    }

    fn follow_launch(&mut self, status: Option<&Status>) {
        self.unrecorded.take_if(|run| status.is_some_and(|it| it.run >= *run));
        if self.supervisor.is_none()
            && let Some(run) = self.unrecorded.take()
        {
            let mut said = [0; 512];
            let length = self.handshake.as_ref().and_then(|(pipe, _)| rustix::io::read(pipe, &mut said).ok());
            let said = String::from_utf8_lossy(&said[..length.unwrap_or(0)]);
            let cause = format!("the supervisor ended before it started the task. {said}").trim().to_owned();
            self.refused = Some(Record { run, state: RunState::Refused(Refusal { cause, lasting: false }) });
        }
        let is_starting =
            self.unrecorded.is_some() || status.is_some_and(|it| matches!(it.stage, Stage::Starting));
        if self.supervisor.is_none() || !is_starting {
            self.handshake = None;
        }
    }

    pub(super) fn launch(&mut self, site: &Site<'_>, run: u32, program: Result<Runnable, Refusal>) {
        *self = Self::default();
        match program.and_then(|program| site.spawn(run, program)) {
            Ok((supervisor, handshake)) => {
                self.unrecorded = Some(run);
                self.adopt(site, supervisor, Some(handshake));
            }
            Err(refusal) => {
                self.refused = Some(Record { run, state: RunState::Refused(refusal) });
                self.is_swept = true;
                site.around.changes.note(site.id);
            }
        }
    }

    /// Spares a supervisor that has a task, so that it can save the exit status and the last output.
    pub(super) fn kill(&mut self, site: &Site<'_>) -> io::Result<()> {
        if let Some(cgroup) = site.cgroup().filter(Cgroup::exists) {
            cgroup.kill()?;
        } else if site.status()?.is_none_or(|status| status.container.is_none()) {
            site.strays()?.iter().try_for_each(|stray| stray.signal(Signal::KILL))?;
        }
        let Some((supervisor, _)) = &self.supervisor else { return Ok(()) };
        // With its main process dead, a supervisor hunts down the rest, if it has not been stopped.
        for child in process::children_of(supervisor)? {
            child.signal(Signal::KILL)?;
        }
        let is_starting = site.status()?.map_or(self.unrecorded.is_some(), |status| {
            self.unrecorded.is_some_and(|run| status.run < run) || matches!(status.stage, Stage::Starting)
        });
        supervisor.signal(if is_starting { Signal::KILL } else { Signal::CONT })
    }
}

impl Site<'_> {
    pub(super) fn main_process(&self) -> io::Result<Option<Process>> {
        match self.status()? {
            Some(Status { stage: Stage::Started(main), .. }) => main.find(),
            _ => Ok(None),
        }
    }

    /// Where a running task can be reached.
    pub(super) fn whereabouts(&self) -> io::Result<Option<Whereabouts>> {
        Ok(match self.status()? {
            Some(Status { stage: Stage::Contained, container: Some(id), .. }) => {
                Some(Whereabouts::Container(id))
            }
            Some(Status { stage: Stage::Started(main), .. }) => {
                Some(Whereabouts::Process { main, cgroup: self.cgroup().map(|it| it.path().to_owned()) })
            }
            _ => None,
        })
    }

    pub(super) fn pids(&self) -> io::Result<Vec<Pid>> {
        self.cgroup()
            .map_or_else(|| Ok(self.strays()?.iter().map(|it| it.pid).collect()), |cgroup| Ok(cgroup.pids()))
    }

    fn cgroup(&self) -> Option<Cgroup> {
        let cgroups = self.around.cgroups.as_ref().ok().filter(|_| is_task_name(self.task))?;
        Some(cgroups.of(self.id, self.task))
    }

    fn status_file(&self) -> PathBuf {
        self.around.layout.run_dir(self.id).join(self.task)
    }

    fn status(&self) -> io::Result<Option<Status>> {
        if is_task_name(self.task) { Status::read(&self.status_file()) } else { Ok(None) }
    }

    /// The task's processes, as far as they can be found without a cgroup. It reads all of /proc.
    fn strays(&self) -> io::Result<Vec<Process>> {
        let mark = self.around.layout.mark(self.id, self.task);
        let marked = process::marked(|found| (found == mark).then_some(()))?;
        let mut strays: Vec<_> = marked.into_iter().map(|((), process)| process).collect();
        strays.extend(self.main_process()?.filter(|main| strays.iter().all(|it| it.pid != main.pid)));
        Ok(strays)
    }

    fn spawn(&self, run: u32, mut runnable: Runnable) -> Result<(Process, OwnedFd), Refusal> {
        if !is_task_name(self.task) {
            return Err(Refusal::lasting(format!("{:?} can't be the name of a task's folder", self.task)));
        }
        let layout = &self.around.layout;
        let failed = |step| move |error| Refusal::passing(format!("can't {step}: {error}"));
        let (mark, mut cgroup) = (layout.mark(self.id, self.task), None);
        layout.create_for(self.id).map_err(failed("make the allocation's folder"))?;
        if let Runnable::Program(program) = &mut runnable {
            program.env.insert(MARK.to_owned(), mark.clone());
            cgroup =
                self.cgroup().map(Cgroup::create).transpose().map_err(failed("make the task's cgroup"))?;
            if let Some((limits, cgroup)) = program.limits.zip(cgroup.as_ref()) {
                limits.impose(cgroup).map_err(failed("limit the task's cpu and memory"))?;
            }
        }
        let launch = Launch {
            run,
            status_file: self.status_file(),
            cgroup,
            alloc_dir: layout.alloc_dir(self.id),
            task: self.task.to_owned(),
            open_files: OPEN_FILES.current,
            runnable,
        };
        start_supervisor(&mark, &launch).map_err(failed("start the task's supervisor"))
    }
}

fn start_supervisor(mark: &str, launch: &Launch) -> io::Result<(Process, OwnedFd)> {
    let ((handshake, its_output), (its_input, message)) = (io::pipe()?, io::pipe()?);
    rustix::io::ioctl_fionbio(&handshake, true)?;
    // This path is our own binary even after an upgrade has replaced the file.
    let mut child = Command::new("/proc/self/exe")
        .arg0("drover")
        .args([supervisor::COMMAND, mark])
        .env_clear()
        .stdin(its_input)
        .stdout(its_output)
        .stderr(Stdio::null())
        .spawn()?;
    let held = Process::open(Pid::from_child(&child)).and_then(|it| it.ok_or(io::ErrorKind::NotFound.into()));
    // It starts nothing until it has the whole message.
    match held.and_then(|supervisor| launch.send(message).map(|()| supervisor)) {
        Ok(supervisor) => Ok((supervisor, handshake.into())),
        Err(error) => {
            let _ = child.kill().and_then(|()| child.wait());
            Err(error)
        }
    }
}

fn record(status: &Status) -> Record {
    let state = match &status.stage {
        Stage::Starting => RunState::Starting,
        Stage::Started(_) | Stage::Contained => RunState::Started,
        Stage::Refused(refusal) => RunState::Refused(refusal.clone()),
        Stage::Exited(exit) => RunState::Exited(*exit),
    };
    Record { run: status.run, state }
}
