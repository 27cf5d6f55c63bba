//! The system calls that neither std nor rustix offers. All assume a process with one thread.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, CString},
    fs::File,
    io,
    mem::MaybeUninit,
    os::fd::{AsRawFd, BorrowedFd, FromRawFd},
    ptr,
};

use rustix::process::{Gid, Pid, Uid};

/// Leaves the agent's session and files behind, adopts orphans, and stops heeding signals: one meant for
/// the agent must not cost a task its supervisor. The result is readable when a child has died.
pub(super) fn detach() -> io::Result<File> {
    rustix::process::setsid()?;
    rustix::process::chdir("/")?;
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    rustix::thread::set_name(c"drover-task")?;
    let mut signals = MaybeUninit::<libc::sigset_t>::uninit();
    // SAFETY: nothing in this process owns a descriptor above 2 yet. `signals` is initialised by the
    // first call that takes it. A descriptor that `signalfd` returns is new, and so ours alone.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, 0);
        // If our parent ignored it, the kernel would discard exit statuses.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigfillset(signals.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, signals.as_ptr(), ptr::null_mut());
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGCHLD);
        match libc::signalfd(-1, signals.as_ptr(), libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
            -1 => Err(io::Error::last_os_error()),
            fd => Ok(File::from_raw_fd(fd)),
        }
    }
}

/// Gives a task every signal's default. A shell's `&`, for one, leaves SIGINT ignored in the agent.
pub(super) fn restore_signals() {
    let mut none = MaybeUninit::<libc::sigset_t>::uninit();
    // SAFETY: the default disposition is always valid, and `none` is initialised before it is read.
    unsafe {
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), ptr::null_mut());
    }
}

pub(super) fn unshare(namespaces: rustix::thread::UnshareFlags) -> io::Result<()> {
    // SAFETY: only another thread could be surprised, and there is none.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces) }?)
}

/// Serves as the first process of a PID namespace, so that the task is not: the kernel spares that one
/// every signal that it has no handler for. It ends with its supervisor, and the namespace with it.
pub(super) fn idle_as_init() -> ! {
    let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
    // SAFETY: this never returns, so nothing uses a descriptor again.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, libc::c_uint::MAX, 0);
        // The kernel then reaps the orphans that come to us.
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
        loop {
            libc::pause();
        }
    }
}

pub(super) enum Fork {
    Parent(Pid),
    Child { in_cgroup: bool },
}

/// Forks, straight into `cgroup` where the kernel allows: moving a process later waits out an RCU grace
/// period, which costs more than the rest of a launch.
pub(super) fn fork(cgroup: Option<BorrowedFd<'_>>) -> io::Result<Fork> {
    const CLONE_INTO_CGROUP: u64 = 1 << 33;
    let outcome = |pid: i64, in_cgroup| match i32::try_from(pid) {
        Ok(pid @ 0..) => Ok(Pid::from_raw(pid).map_or(Fork::Child { in_cgroup }, Fork::Parent)),
        _ => Err(io::Error::last_os_error()),
    };
    if let Some(cgroup) = cgroup {
        // The kernel's `clone_args`: flags first, the exit signal fifth, the cgroup last.
        let (signal, cgroup) = (libc::SIGCHLD as u64, cgroup.as_raw_fd() as u64);
        let args: [u64; 11] = [CLONE_INTO_CGROUP, 0, 0, 0, signal, 0, 0, 0, 0, 0, cgroup];
        // SAFETY: with no stack and no shared memory this is a plain fork, and no other thread can hold
        // a lock that the child needs.
        let pid = unsafe { libc::syscall(libc::SYS_clone3, args.as_ptr(), size_of_val(&args)) };
        // Old kernels and container sandboxes refuse it.
        if let Ok(fork) = outcome(pid, true) {
            return Ok(fork);
        }
    }
    // SAFETY: no other thread can hold a lock that the child needs.
    outcome(unsafe { libc::fork() }.into(), false)
}

pub(crate) struct Account {
    pub name: String,
    pub home: String,
    pub uid: Uid,
    pub gid: Gid,
    pub groups: Vec<Gid>,
}

/// Looks up a user by name or number, in whatever sources the host is set up to use.
pub(super) fn account(user: &str) -> Option<Account> {
    let name = CString::new(user).ok()?;
    let mut groups = vec![0; 4096];
    let mut count = 4096;
    // SAFETY: the entry and its strings stay valid until the next lookup, and no other thread makes one.
    // `getgrouplist` writes at most `count` groups.
    unsafe {
        let by_number = || libc::getpwuid(user.parse().ok()?).as_ref();
        let entry = libc::getpwnam(name.as_ptr()).as_ref().or_else(by_number)?;
        let (name, uid, gid) = (CStr::from_ptr(entry.pw_name).to_owned(), entry.pw_uid, entry.pw_gid);
        let home = CStr::from_ptr(entry.pw_dir).to_string_lossy().into_owned();
        libc::getgrouplist(name.as_ptr(), gid, groups.as_mut_ptr(), &mut count);
        groups.truncate(count.try_into().unwrap_or(0));
        Some(Account {
            name: name.to_string_lossy().into_owned(),
            home,
            uid: Uid::from_raw(uid),
            gid: Gid::from_raw(gid),
            groups: groups.into_iter().map(Gid::from_raw).collect(),
        })
    }
}
