//! One small process per task, so that tasks outlive the agent.
//!
//! The agent re-executes its own binary as `drover supervise-task OWNER/ALLOCATION/TASK` and sends a
//! launch message down its standard input. The supervisor starts the task, closes its standard output to say
//! so, and needs the agent no more: it copies the task's output to the logs, writes the exit status to
//! disk, kills whatever the task left behind, and exits.

mod confinement;
mod container;
pub(crate) mod enter;
mod launch;
mod logs;
mod provision;
mod root;
mod spawn;
pub(crate) mod status;
mod sys;
pub(crate) mod workspace;

use std::{
    env,
    ffi::OsStr,
    fs::File,
    io::{self, Read, Write},
    process,
};

pub(crate) use confinement::{Bind, Confinement, Root};
use drover_jobspec::runtime::Exit;
pub(crate) use launch::{Container, Launch, LogLimits, Program, Runnable};
pub(crate) use logs::LogFiles;
pub(crate) use provision::{Inheritance, Payload};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    process::{Pid, Signal, WaitOptions, WaitStatus, kill_process, wait},
};
pub(crate) use spawn::account;
pub(crate) use workspace::Furnishing;

use self::{
    spawn::Started,
    status::{Journal, Stage},
};
use crate::host::{cgroup::Cgroup, limits, process::children};

/// The first argument of a supervisor. Agents find the supervisors of older releases by it.
pub(crate) const COMMAND: &str = "supervise-task";

/// How often leftovers are looked for again, since a grandchild's adoption raises no signal.
const SWEEP_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// Becomes a supervisor or a proxy, or runs an errand, and never returns, if this process was started for that.
///
/// Call it first in `main`, before any thread, runtime or argument parser exists.
pub fn main_if_asked() {
    crate::errand::main_if_asked();
    crate::proxy::main_if_asked();
    if env::args_os().nth(1).as_deref() != Some(OsStr::new(COMMAND)) {
        return;
    }
    if let Err(error) = supervise() {
        // The agent reads this as the cause. If it has gone, nobody is left to tell.
        let _ = write!(io::stdout(), "{error}").and_then(|()| io::stdout().flush());
        process::exit(1);
    }
    process::exit(0);
}

fn supervise() -> io::Result<()> {
    let deaths = sys::detach()?;
    let launch = Launch::receive(io::stdin())?;
    let container = if let Runnable::Container(it) = &launch.runnable { Some(it.id.clone()) } else { None };
    let Some(mut journal) = Journal::begin(&launch.status_file, launch.run, container)? else {
        return Ok(());
    };
    let program = match &launch.runnable {
        Runnable::Program(program) => program,
        Runnable::Container(it) => return container::supervise(&launch, it, journal),
    };
    let mut task = match spawn::start(&launch, program) {
        Ok(task) => task,
        Err(refusal) => return journal.finish(Stage::Refused(refusal)),
    };
    // From here on a task runs, and no failure to write about it is a reason to desert it.
    let _ = journal.note(Stage::Started(task.identity));
    end_handshake();
    let limited = launch.cgroup.clone().filter(|_| program.limits.is_some());
    let cgroup = launch.cgroup.clone().map(Cgroup::at);
    drop(launch);

    let exit = loop {
        relay(&mut task, &deaths, None)?;
        if let Some(exit) = reap(task.pid).exit {
            break exit;
        }
    };
    let was_starved = exit != Exit::Code(0) && limited.is_some_and(|it| limits::has_run_out_of_memory(&it));
    let exit = if was_starved { Exit::OutOfMemory } else { exit };
    let _ = journal.note(Stage::Exited(exit));
    while reap(task.pid).children_remain {
        kill_leftovers(cgroup.as_ref());
        relay(&mut task, &deaths, Some(&SWEEP_INTERVAL))?;
    }
    task.output.iter_mut().for_each(logs::Stream::drain);
    journal.finish(Stage::Exited(exit))
}

/// Tells the agent that the task has started.
fn end_handshake() {
    let _ = File::open("/dev/null").and_then(|null| Ok(rustix::stdio::dup2_stdout(null)?));
}

/// Waits for output or a child's death, and copies the output.
fn relay(task: &mut Started, mut deaths: &File, limit: Option<&Timespec>) -> io::Result<()> {
    let mut sources = vec![PollFd::new(deaths, PollFlags::IN)];
    sources.extend(task.output.iter().map(|stream| PollFd::new(stream, PollFlags::IN)));
    match poll(&mut sources, limit) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    // The signal only wakes us; `reap` learns who died.
    let _ = deaths.read(&mut [0; 128]);
    task.output.retain_mut(|stream| stream.copy() != logs::Flow::Closed);
    Ok(())
}

struct Reaped {
    exit: Option<Exit>,
    children_remain: bool,
}

fn reap(main: Pid) -> Reaped {
    let mut exit = None;
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) if pid == main => exit = Some(exit_of(status)),
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Ok(None) => return Reaped { exit, children_remain: true },
            Err(_) => return Reaped { exit, children_remain: false },
        }
    }
}

fn exit_of(status: WaitStatus) -> Exit {
    let signal = || status.terminating_signal().map(Exit::Signal);
    status.exit_status().map(Exit::Code).or_else(signal).unwrap_or(Exit::Unknown)
}

/// A failure here shows as children that remain, and so is tried again.
fn kill_leftovers(cgroup: Option<&Cgroup>) {
    if let Some(cgroup) = cgroup {
        let _ = cgroup.kill();
    }
    // A child's pid can't be reused until we reap it. Its own children come to us when it dies.
    for child in children(rustix::process::getpid()) {
        let _ = kill_process(child, Signal::KILL);
    }
}
