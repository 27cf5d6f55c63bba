//! Processes, held by pidfd. A bare pid may be a stranger's by the time it is used.

use std::{
    collections::HashSet,
    fs, io,
    os::fd::{AsFd, OwnedFd},
    path::Path,
    sync::Arc,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    process::{
        Pid, PidfdFlags, Signal, WaitId, WaitIdOptions, geteuid, pidfd_open, pidfd_send_signal, waitid,
    },
};
use serde::{Deserialize, Serialize};

use super::layout::MARK;
use crate::supervisor::COMMAND;

/// Names one process for as long as the host stays up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pid: i32,
    start_ticks: u64,
}

impl Identity {
    /// For a child that has not been reaped, whose pid is therefore still its own.
    pub(crate) fn of_child(pid: Pid) -> Self {
        Self { pid: pid.as_raw_pid(), start_ticks: Stat::of(pid).map_or(0, |stat| stat.start_ticks) }
    }

    /// The process, if it still runs.
    pub(crate) fn find(self) -> io::Result<Option<Process>> {
        let Some(pid) = Pid::from_raw(self.pid.max(0)) else { return Ok(None) };
        let is_same = || Stat::of(pid).is_some_and(|stat| stat.start_ticks == self.start_ticks);
        Ok(Process::open(pid)?.filter(|process| is_same() && process.is_alive()))
    }
}

#[derive(Clone)]
pub(crate) struct Process {
    pub pid: Pid,
    /// Readable once the process has exited.
    pub handle: Arc<OwnedFd>,
}

impl Process {
    pub(crate) fn open(pid: Pid) -> io::Result<Option<Self>> {
        match pidfd_open(pid, PidfdFlags::empty()) {
            // The last two mean that the number is now a thread's.
            Err(Errno::SRCH | Errno::INVAL | Errno::NOENT) => Ok(None),
            other => Ok(Some(Self { pid, handle: Arc::new(other?) })),
        }
    }

    pub(crate) fn is_alive(&self) -> bool {
        poll(&mut [PollFd::new(&self.handle, PollFlags::IN)], Some(&Timespec::default())) != Ok(1)
    }

    pub(crate) fn signal(&self, signal: Signal) -> io::Result<()> {
        match pidfd_send_signal(&self.handle, signal) {
            Err(Errno::SRCH) => Ok(()),
            other => Ok(other?),
        }
    }

    /// Collects a process that has exited, if it is our child.
    pub(crate) fn reap(&self) {
        let _ = waitid(WaitId::PidFd(self.handle.as_fd()), WaitIdOptions::EXITED | WaitIdOptions::NOHANG);
    }
}

struct Stat {
    parent: Option<Pid>,
    start_ticks: u64,
}

impl Stat {
    fn of(pid: Pid) -> Option<Self> {
        let bytes = read(pid, "stat")?;
        let text = String::from_utf8_lossy(&bytes);
        // The name before these fields may itself hold spaces and brackets.
        let mut fields = text.rsplit_once(')')?.1.split_whitespace();
        Some(Self { parent: parse_pid(fields.nth(1)?), start_ticks: fields.nth(17)?.parse().ok()? })
    }
}

/// The children of a process that has one thread.
pub(crate) fn children(parent: Pid) -> Vec<Pid> {
    match read(parent, &format!("task/{}/children", parent.as_raw_pid())) {
        Some(list) => String::from_utf8_lossy(&list).split_whitespace().filter_map(parse_pid).collect(),
        None => everyone().filter(|&pid| Stat::of(pid).is_some_and(|it| it.parent == Some(parent))).collect(),
    }
}

/// The children of another process, each pinned and then checked to be its child still.
pub(crate) fn children_of(parent: &Process) -> io::Result<Vec<Process>> {
    let mut found = Vec::new();
    for pid in children(parent.pid) {
        let is_child = || Stat::of(pid).is_some_and(|it| it.parent == Some(parent.pid)) && parent.is_alive();
        found.extend(Process::open(pid)?.filter(|_| is_child()));
    }
    Ok(found)
}

/// The running supervisors whose mark, from their command line, `select` accepts.
pub(crate) fn supervisors<T>(select: impl Fn(&str) -> Option<T>) -> io::Result<Vec<(T, Process)>> {
    let mut found = search(|pid| {
        let line = String::from_utf8(read(pid, "cmdline")?).ok()?;
        let (command, mark) = line.split_once('\0')?.1.split_once('\0')?;
        let found = select(mark.strip_suffix('\0').filter(|_| command == COMMAND)?)?;
        // Anyone can type that command line.
        let status = String::from_utf8(read(pid, "status")?).ok()?;
        let uid = status.lines().find_map(|line| line.strip_prefix("Uid:"))?.split_whitespace().next()?;
        (uid.parse() == Ok(geteuid().as_raw())).then_some(found)
    })?;
    // A task has its supervisor's command line between its fork and its exec.
    let pids: HashSet<_> = found.iter().map(|(_, process)| Some(process.pid)).collect();
    found.retain(|(_, process)| Stat::of(process.pid).is_some_and(|stat| !pids.contains(&stat.parent)));
    Ok(found)
}

/// The running processes whose mark, from their environment, `select` accepts.
pub(crate) fn marked<T>(select: impl Fn(&str) -> Option<T>) -> io::Result<Vec<(T, Process)>> {
    let prefix = format!("{MARK}=");
    search(|pid| {
        let environment = read(pid, "environ")?;
        let mark = environment.split(|&byte| byte == 0).find_map(|it| it.strip_prefix(prefix.as_bytes()))?;
        select(str::from_utf8(mark).ok()?)
    })
}

fn search<T>(test: impl Fn(Pid) -> Option<T>) -> io::Result<Vec<(T, Process)>> {
    let mut found = Vec::new();
    for pid in everyone().filter(|&pid| test(pid).is_some()) {
        // Tested again once pinned, in case the pid changed hands in between.
        if let Some(process) = Process::open(pid)?
            && let Some(value) = test(pid)
            && process.is_alive()
        {
            found.push((value, process));
        }
    }
    Ok(found)
}

fn everyone() -> impl Iterator<Item = Pid> {
    super::names_in(Path::new("/proc")).into_iter().filter_map(|name| parse_pid(&name))
}

fn read(pid: Pid, file: &str) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{}/{file}", pid.as_raw_pid())).ok()
}

pub(crate) fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|&pid| pid > 0)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stranger_with_an_old_pid_is_not_found() {
        let me = Identity::of_child(rustix::process::getpid());
        assert!(me.find().unwrap().is_some());
        assert!(Identity { start_ticks: me.start_ticks - 1, ..me }.find().unwrap().is_none());
    }
}
