//! From a launch message to a running process.

use std::{
    convert::Infallible,
    fs::File,
    io::{self, Read, Write},
    os::{fd::AsFd, unix::process::CommandExt},
    path::{Path, PathBuf},
    process::{self, Command, Stdio},
};

use rustix::{
    io::Errno,
    process::{Pid, Resource, Rlimit, WaitOptions, geteuid, getrlimit, setrlimit, waitpid},
    thread::{self, CapabilitySet, CapabilitySets, UnshareFlags},
};

use super::{
    Launch, Program, Root,
    logs::{LogFiles, Stream},
    sys::{self, Account, Fork},
};
use crate::{
    host::{cgroup::Cgroup, limits, process::Identity},
    reconciler::Refusal,
};

pub(super) struct Started {
    pub pid: Pid,
    pub identity: Identity,
    pub output: Vec<Stream>,
}

pub(super) fn start(launch: &Launch, program: &Program) -> Result<Started, Refusal> {
    let account = program.user.as_deref().map(account).transpose()?;
    if program.confinement.root.is_some() && account.as_ref().is_none_or(|it| it.uid.is_root()) {
        return Err(Refusal::lasting("the exec driver runs nothing as root".to_owned()));
    }
    let logs = program.furnishing.apply(&launch.alloc_dir, &launch.task, account.as_ref());
    let logs = logs.map_err(failed("make the task's folders"))?;
    let (mut output, mut pipes) = (Vec::new(), [Stdio::null(), Stdio::null()]);
    if let Some(limits) = program.logs {
        let mut open = |stderr| {
            let (stream, pipe) =
                Stream::open(LogFiles::new(logs.try_clone()?, &launch.task, stderr), limits)?;
            output.push(stream);
            // A task must own its pipe to open it again as /dev/stdout.
            if let Some(account) = &account {
                rustix::fs::fchown(&pipe, Some(account.uid), None)?;
            }
            io::Result::Ok(Stdio::from(pipe))
        };
        let opened = open(false).and_then(|stdout| Ok([stdout, open(true)?]));
        pipes = opened.map_err(failed("open the task's log"))?;
    }
    let cgroup = launch.cgroup.as_ref().map(File::open).transpose().map_err(failed("open the cgroup"))?;
    let fork = || sys::fork(cgroup.as_ref().map(AsFd::as_fd)).map_err(failed("fork"));
    if program.confinement.root.is_some_and(|root| !root.shares_pids) {
        sys::unshare(UnshareFlags::NEWPID).map_err(failed("make a PID namespace"))?;
        if let Fork::Child { .. } = fork()? {
            sys::idle_as_init();
        }
    }
    let (mut complaints, mut complain) = io::pipe().map_err(failed("make a pipe"))?;
    let pid = match fork()? {
        Fork::Parent(pid) => pid,
        Fork::Child { in_cgroup } => {
            let Err(refusal) = become_task(launch, program, account.as_ref(), in_cgroup, pipes);
            let _ = complain.write_all(&[&[u8::from(refusal.lasting)], refusal.cause.as_bytes()].concat());
            process::exit(127);
        }
    };
    // A successful exec closes the child's end with nothing said.
    drop((complain, pipes));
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

pub(crate) fn account(user: &str) -> Result<Account, Refusal> {
    match sys::account(user) {
        None => Err(Refusal::lasting(format!("this node has no user {user:?}"))),
        Some(account) if geteuid().is_root() || geteuid() == account.uid => Ok(account),
        Some(_) => {
            Err(Refusal::lasting(format!("only an agent that runs as root can run a task as {user:?}")))
        }
    }
}

/// Runs in the child, and returns only to say what went wrong.
fn become_task(
    launch: &Launch,
    program: &Program,
    account: Option<&Account>,
    in_cgroup: bool,
    [stdout, stderr]: [Stdio; 2],
) -> Result<Infallible, Refusal> {
    if let Some(cgroup) = &launch.cgroup {
        join(cgroup, in_cgroup, program).map_err(failed("join the cgroup"))?;
    }
    rustix::process::setsid().map_err(io::Error::from).map_err(failed("start a session"))?;
    let limit = Rlimit { current: launch.open_files, ..getrlimit(Resource::Nofile) };
    setrlimit(Resource::Nofile, limit).map_err(io::Error::from).map_err(failed("limit open files"))?;
    program.confinement.enter(&launch.alloc_dir, &launch.task).map_err(failed("isolate the task"))?;
    execute(program, &launch.alloc_dir.join(&launch.task), account, [Stdio::null(), stdout, stderr])
}

pub(super) fn join(cgroup: &Path, is_in_it: bool, program: &Program) -> io::Result<()> {
    if !is_in_it {
        Cgroup::at(cgroup.to_owned()).join()?;
    }
    program.limits.map_or(Ok(()), |_| limits::submit_to(cgroup))
}

/// Becomes the program, in the namespaces that this process is in.
pub(super) fn execute(
    program: &Program,
    task_dir: &Path,
    account: Option<&Account>,
    [stdin, stdout, stderr]: [Stdio; 3],
) -> Result<Infallible, Refusal> {
    let root = program.confinement.root;
    if let Some(account) = account.filter(|_| geteuid().is_root()) {
        assume(account, root).map_err(failed(&format!("become user {:?}", account.name)))?;
    }
    let task_dir = if root.is_some() { Path::new("/") } else { task_dir };
    let work_dir = task_dir.join(program.work_dir.as_deref().unwrap_or(Path::new("")));
    std::env::set_current_dir(&work_dir).map_err(failed(&format!("enter {}", work_dir.display())))?;
    let mut command = Command::new(locate(&program.command, task_dir));
    command.env_clear();
    if let Some(Account { name, home, .. }) = account {
        command.env("HOME", home).env("USER", name).env("LOGNAME", name);
    }
    command.arg0(&program.command).args(&program.args).envs(&program.env);
    sys::restore_signals();
    let error = command.stdin(stdin).stdout(stdout).stderr(stderr).exec();
    Err(match error.kind() {
        io::ErrorKind::NotFound => Refusal::lasting(format!(
            "command {:?} (or its interpreter) was not found in the task's folder or on this node",
            program.command
        )),
        _ => failed(&format!("run {:?}", program.command))(error),
    })
}

/// A relative command is looked for in `local/`, then in the task's folder, and last on the `PATH`.
fn locate(command: &str, task_dir: &Path) -> PathBuf {
    let nearby = [task_dir.join("local").join(command), task_dir.join(command)];
    nearby.into_iter().find(|path| path.is_file()).unwrap_or_else(|| command.into())
}

fn assume(account: &Account, root: Option<Root>) -> io::Result<()> {
    let binds_low_ports = root.is_some_and(|root| root.binds_low_ports);
    thread::set_keep_capabilities(binds_low_ports)?;
    thread::set_thread_groups(&account.groups)?;
    thread::set_thread_res_gid(account.gid, account.gid, account.gid)?;
    thread::set_thread_res_uid(account.uid, account.uid, account.uid)?;
    if binds_low_ports {
        let kept = CapabilitySet::NET_BIND_SERVICE;
        thread::set_capabilities(
            None,
            CapabilitySets { effective: kept, permitted: kept, inheritable: kept },
        )?;
        thread::configure_capability_in_ambient_set(kept, true)?;
    }
    Ok(root.map_or(Ok(()), |_| thread::set_no_new_privs(true))?)
}

pub(super) fn failed(step: &str) -> impl Fn(io::Error) -> Refusal {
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
