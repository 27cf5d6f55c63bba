//! Runs one more program in a task that is up: in its cgroup and namespaces, and as its user.

use std::{
    io::{self, Write},
    os::fd::AsFd,
    path::PathBuf,
    process::{self, Stdio},
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    process::{Signal, WaitOptions, ioctl_tiocsctty, kill_current_process_group, waitpid},
    stdio,
    thread::{ThreadNameSpaceType as Namespaces, move_into_thread_name_spaces},
};
use serde::{Deserialize, Serialize};

use super::{
    Confinement, Program,
    spawn::{self, failed},
    sys::{self, Fork},
};
use crate::{
    host::process::{Identity, Process},
    reconciler::Refusal,
};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub main: Identity,
    pub cgroup: Option<PathBuf>,
    pub task_dir: PathBuf,
    pub program: Program,
    /// Standard output is a terminal, and is to be standard input too.
    pub tty: bool,
}

impl Entry {
    /// Exits as the program does, with the code that a shell would give.
    pub(crate) fn run(self) -> ! {
        let code = self.start_and_wait().unwrap_or_else(|refusal| {
            let _ = writeln!(io::stderr(), "{}", refusal.cause);
            127
        });
        process::exit(code)
    }

    fn start_and_wait(self) -> Result<i32, Refusal> {
        let account = self.program.user.as_deref().map(spawn::account).transpose()?;
        let main = self.go_in().map_err(failed("enter the task"))?;
        let Fork::Parent(pid) = sys::fork(None).map_err(failed("fork"))? else {
            let own = [Stdio::inherit(), Stdio::inherit(), Stdio::inherit()];
            match spawn::execute(&self.program, &self.task_dir, account.as_ref(), own)? {}
        };
        let wait = || {
            let child = Process::open(pid)?.ok_or(io::ErrorKind::NotFound)?;
            poll(&mut [&main, &child].map(|it| PollFd::new(&it.handle, PollFlags::IN)), None)?;
            if child.is_alive() {
                // Without cgroups, nothing else would end it with its task.
                kill_current_process_group(Signal::KILL)?;
            }
            let (_, status) = waitpid(Some(pid), WaitOptions::empty())?.ok_or(io::ErrorKind::NotFound)?;
            Ok(status.exit_status().unwrap_or(128 + status.terminating_signal().unwrap_or(0)))
        };
        wait().map_err(failed("wait for the command"))
    }

    fn go_in(&self) -> io::Result<Process> {
        sys::detach()?;
        if self.tty {
            stdio::dup2_stdin(stdio::stdout())?;
            ioctl_tiocsctty(stdio::stdin())?;
        }
        let main = self.main.find()?.ok_or_else(|| io::Error::other("it has ended"))?;
        if let Some(cgroup) = &self.cgroup {
            spawn::join(cgroup, false, &self.program)?;
        }
        if self.program.confinement != Confinement::default() {
            let all = Namespaces::NETWORK | Namespaces::HOST_NAME_AND_NIS_DOMAIN_NAME | Namespaces::MOUNT;
            move_into_thread_name_spaces(
                main.handle.as_fd(),
                all | Namespaces::INTER_PROCESS_COMMUNICATION | Namespaces::PROCESS_ID,
            )?;
        }
        Ok(main)
    }
}
