//! What is so on the host, by the kernel's account and not the agent's.

use std::{
    collections::BTreeMap,
    fmt, fs,
    path::{Path, PathBuf},
};

use rustix::process::{Pid, Signal, kill_process};

const SUPERVISE: &str = "supervise-task";
const CGROUP_MOUNTS: [&str; 2] = ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"];

#[derive(Clone)]
pub(crate) struct Process {
    pub(crate) pid: i32,
    pub(crate) arguments: Vec<String>,
    pub(crate) environment: BTreeMap<String, String>,
    parent: i32,
    pub(super) session: i32,
}

impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        self.pid == other.pid
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "process {} {:?} of {}", self.pid, self.arguments, self.allocation())
    }
}

impl Process {
    /// `None` once it has exited, reaped or not.
    pub(crate) fn of(pid: i32) -> Option<Self> {
        let read = |file| fs::read(format!("/proc/{pid}/{file}")).ok();
        let list = |bytes: Vec<u8>| -> Vec<String> {
            String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
        };
        let environment = (list(read("environ")?).iter())
            .filter_map(|entry| {
                entry.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()))
            })
            .collect();
        let (arguments, stat) = (list(read("cmdline")?), String::from_utf8(read("stat")?).ok()?);
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let (parent, session) = (fields[1].parse().ok()?, fields[3].parse().ok()?);
        (!matches!(fields[0], "Z" | "X")).then_some(Self { pid, arguments, environment, parent, session })
    }

    /// Empty if it is not set.
    pub(crate) fn variable(&self, name: &str) -> &str {
        self.environment.get(name).map_or("", String::as_str)
    }

    pub(crate) fn allocation(&self) -> &str {
        self.variable("NOMAD_ALLOC_ID")
    }

    /// The process that its supervisor started. A script that starts a session of its own sets `DAEMON`.
    pub(crate) fn is_main(&self) -> bool {
        self.pid == self.session && self.variable("DAEMON").is_empty()
    }

    pub(crate) fn supervisor(&self) -> Self {
        Self::of(self.parent).filter(Self::is_supervisor).expect("its parent is no supervisor")
    }

    pub(crate) fn is_alive(&self) -> bool {
        Self::of(self.pid).is_some()
    }

    /// It may have exited already.
    pub(crate) fn signal(&self, signal: Signal) {
        let _ = kill_process(Pid::from_raw(self.pid).unwrap(), signal);
    }

    pub(crate) fn children(&self) -> Vec<Self> {
        search("status", &format!("PPid:\t{}\n", self.pid))
    }

    fn is_supervisor(&self) -> bool {
        self.arguments.get(1).is_some_and(|command| command == SUPERVISE)
    }
}

/// The processes with `text` in one of their files. Tests look often, so most are never parsed.
fn search(file: &str, text: &str) -> Vec<Process> {
    let has_text = |pid: &i32| {
        fs::read(format!("/proc/{pid}/{file}")).is_ok_and(|it| String::from_utf8_lossy(&it).contains(text))
    };
    let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
    names.filter_map(|name| name.to_str()?.parse().ok()).filter(has_text).filter_map(Process::of).collect()
}

pub(crate) fn supervisors_of(allocation: &str) -> Vec<Process> {
    search("cmdline", allocation).into_iter().filter(Process::is_supervisor).collect()
}

pub(super) fn tasks_under(folder: &Path) -> Vec<Process> {
    search("environ", &format!("NOMAD_ALLOC_DIR={}/", folder.display()))
}

/// The arguments of every supervisor and the path of every cgroup, of any agent. Each holds an
/// allocation's id.
pub(super) fn scaffolding() -> Vec<String> {
    let supervisors = search("cmdline", SUPERVISE).into_iter().map(|process| process.arguments.join(" "));
    supervisors.chain(cgroups().iter().map(|path| path.display().to_string())).collect()
}

pub(super) fn cgroups() -> Vec<PathBuf> {
    let tops = CGROUP_MOUNTS.iter().flat_map(|mount| entries(Path::new(mount)));
    let of_agents = tops.filter(|path| name(path).starts_with("drover-"));
    of_agents.flat_map(|path| entries(&path)).filter(|path| path.is_dir()).collect()
}

pub(super) fn has_cgroups() -> bool {
    let is_usable = |mount: &Path| {
        mount.join("cgroup.controllers").exists()
            && rustix::fs::access(mount.join("cgroup.procs"), rustix::fs::Access::WRITE_OK).is_ok()
    };
    CGROUP_MOUNTS.iter().map(Path::new).any(is_usable)
}

/// Sorted, and empty if there is no such folder.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

pub(super) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
