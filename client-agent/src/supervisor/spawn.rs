//! From a launch message to a running process.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::{fd::AsFd, unix::process::CommandExt},
    path::{Path, PathBuf},
    process::{self, Command, Stdio},
};

use rustix::{
    io::Errno,
    process::{Pid, Resource, Rlimit, WaitOptions, geteuid, getrlimit, setrlimit, waitpid},
    thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid},
};

use super::{
    Launch,
    logs::{LogFiles, Stream},
    sys::{self, Account, Fork},
    workspace,
};
use crate::{
    host::{cgroup::Cgroup, process::Identity},
    reconciler::Refusal,
};

pub(super) struct Started {
    pub pid: Pid,
    pub identity: Identity,
    pub output: Vec<Stream>,
}

pub(super) fn start(launch: &Launch) -> Result<Started, Refusal> {
    let account = launch.program.user.as_deref().map(account).transpose()?;
    let logs = workspace::prepare(launch, account.as_ref()).map_err(failed("make the task's folders"))?;
    let mut command = command(launch, account.as_ref());
    let mut output = Vec::new();
    if let Some(limits) = launch.program.logs {
        let mut open = |stderr| {
            let (stream, pipe) =
                Stream::open(LogFiles::new(logs.try_clone()?, &launch.task, stderr), limits)?;
            output.push(stream);
            // A task must own its pipe to open it again as /dev/stdout.
            if let Some(account) = &account {
                rustix::fs::fchown(&pipe, Some(account.uid), None)?;
            }
            Ok(pipe)
        };
        command.stdout(open(false).map_err(failed("open the task's log"))?);
        command.stderr(open(true).map_err(failed("open the task's log"))?);
    }

    let cgroup = launch.cgroup.as_ref().map(File::open).transpose().map_err(failed("open the cgroup"))?;
    let (mut complaints, mut complain) = io::pipe().map_err(failed("make a pipe"))?;
    let pid = match sys::fork(cgroup.as_ref().map(AsFd::as_fd)).map_err(failed("fork"))? {
        Fork::Parent(pid) => pid,
        Fork::Child { in_cgroup } => {
            let Err(refusal) = become_task(launch, account.as_ref(), in_cgroup, command);
            let _ = complain.write_all(&[&[u8::from(refusal.lasting)], refusal.cause.as_bytes()].concat());
            process::exit(127);
        }
    };
    // A successful exec closes the child's end with nothing said.
    drop(complain);
    let mut complaint = Vec::new();
    let _ = complaints.read_to_end(&mut complaint);
    match complaint.split_first() {
        None => Ok(Started { pid, identity: Identity::of_child(pid), output }),
        Some((&lasting, cause)) => {
            let _ = waitpid(Some(pid), WaitOptions::empty());
            Err(Refusal { cause: String::from_utf8_lossy(cause).into_owned(), lasting: lasting == 1 })
        }
    }
}

fn account(user: &str) -> Result<Account, Refusal> {
    match sys::account(user) {
        None => Err(Refusal::lasting(format!("this node has no user {user:?}"))),
        Some(account) if geteuid().is_root() || geteuid() == account.uid => Ok(account),
        Some(_) => {
            Err(Refusal::lasting(format!("only an agent that runs as root can run a task as {user:?}")))
        }
    }
}

fn command(launch: &Launch, account: Option<&Account>) -> Command {
    let mut command = Command::new(program(&launch.program.command, &launch.alloc_dir.join(&launch.task)));
    if let Some(Account { name, home, .. }) = account {
        command.env("HOME", home).env("USER", name).env("LOGNAME", name);
    }
    command.arg0(&launch.program.command).args(&launch.program.args).envs(&launch.program.env);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// A relative command is looked for in `local/`, then in the task's folder, and last on the `PATH`.
fn program(command: &str, task_dir: &Path) -> PathBuf {
    let nearby = [task_dir.join("local").join(command), task_dir.join(command)];
    nearby.into_iter().find(|path| path.is_file()).unwrap_or_else(|| command.into())
}

/// Runs in the child, and returns only to say what went wrong.
fn become_task(
    launch: &Launch,
    account: Option<&Account>,
    in_cgroup: bool,
    mut command: Command,
) -> Result<std::convert::Infallible, Refusal> {
    if let Some(path) = launch.cgroup.clone().filter(|_| !in_cgroup) {
        Cgroup::at(path).join().map_err(failed("join the cgroup"))?;
    }
    rustix::process::setsid().map_err(io::Error::from).map_err(failed("start a session"))?;
    let limit = Rlimit { current: launch.open_files, ..getrlimit(Resource::Nofile) };
    setrlimit(Resource::Nofile, limit).map_err(io::Error::from).map_err(failed("limit open files"))?;
    if let Some(account) = account.filter(|_| geteuid().is_root()) {
        assume(account).map_err(failed(&format!("become user {:?}", account.name)))?;
    }
    let work_dir =
        launch.alloc_dir.join(&launch.task).join(launch.program.work_dir.as_deref().unwrap_or(Path::new("")));
    std::env::set_current_dir(&work_dir).map_err(failed(&format!("enter {}", work_dir.display())))?;
    sys::restore_signals();
    let error = command.exec();
    Err(match error.kind() {
        io::ErrorKind::NotFound => Refusal::lasting(format!(
            "command {:?} (or its interpreter) was not found in the task's folder or on this node",
            launch.program.command
        )),
        _ => failed(&format!("run {:?}", launch.program.command))(error),
    })
}

fn assume(account: &Account) -> io::Result<()> {
    set_thread_groups(&account.groups)?;
    set_thread_res_gid(account.gid, account.gid, account.gid)?;
    Ok(set_thread_res_uid(account.uid, account.uid, account.uid)?)
}

fn failed(step: &str) -> impl Fn(io::Error) -> Refusal {
    move |error| {
        let passing = [
            Errno::AGAIN,
            Errno::NOMEM,
            Errno::NOSPC,
            Errno::DQUOT,
            Errno::MFILE,
            Errno::NFILE,
            Errno::TXTBSY,
            Errno::IO,
        ];
        let lasting = !Errno::from_io_error(&error).is_some_and(|errno| passing.contains(&errno));
        Refusal { cause: format!("can't {step}: {error}"), lasting }
    }
}
