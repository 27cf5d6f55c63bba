//! The cgroup is the task: `drover-OWNER/ALLOCATION.TASK`, at the top of the v2 hierarchy.
//!
//! At the top, so that it is found again wherever the agent itself is started. No controller is needed
//! to track a task; `limits` has those that limit one.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use drover_jobspec::runtime::AllocId;
use rustix::process::{Pid, Signal};

use super::{is_absent, layout::Owner, process::Process};

/// The hierarchy of a pure v2 host, and of one that also has v1.
const MOUNTS: [&str; 2] = ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"];

/// The parent of one agent's cgroups. It exists only while it has children.
pub(crate) struct Cgroups(PathBuf);

impl Cgroups {
    pub(crate) fn find(owner: &Owner) -> io::Result<Self> {
        Ok(Self(Self::hierarchy()?.join(format!("drover-{owner}"))))
    }

    pub(crate) fn hierarchy() -> io::Result<&'static Path> {
        let mount = MOUNTS.iter().map(Path::new).find(|mount| mount.join("cgroup.controllers").exists());
        let mount = mount.ok_or_else(|| io::Error::other("no cgroup v2 hierarchy is mounted"))?;
        rustix::fs::access(mount.join("cgroup.procs"), rustix::fs::Access::WRITE_OK)
            .map_err(|error| io::Error::other(format!("can't write in {}: {error}", mount.display())))?;
        Ok(mount)
    }

    pub(crate) fn of(&self, id: AllocId, task: &str) -> Cgroup {
        Cgroup(self.0.join(format!("{id}.{task}")))
    }

    pub(crate) fn list(&self) -> Vec<(AllocId, String)> {
        let parse = |name: String| {
            let (id, task) = name.split_once('.')?;
            Some((id.parse().ok()?, task.to_owned()))
        };
        let parents = super::limits::twins(&self.0).chain([self.0.clone()]);
        parents.flat_map(|parent| super::names_in(&parent)).filter_map(parse).collect()
    }

    /// Removes the parent. The kernel refuses while it has children.
    pub(crate) fn prune(&self) {
        super::limits::twins(&self.0).chain([self.0.clone()]).for_each(|parent| drop(fs::remove_dir(parent)));
    }
}

pub(crate) struct Cgroup(PathBuf);

impl Cgroup {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// Makes it afresh: some kernels kill whatever is forked into a cgroup that was once killed.
    pub(crate) fn create(self) -> io::Result<PathBuf> {
        self.remove()?;
        fs::create_dir_all(&self.0)?;
        Ok(self.0)
    }

    pub(crate) fn exists(&self) -> bool {
        self.0.exists()
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Whether a twin of it in a v1 hierarchy is left.
    pub(crate) fn has_twins(&self) -> bool {
        super::limits::twins(&self.0).any(|twin| twin.exists())
    }

    pub(crate) fn join(&self) -> io::Result<()> {
        self.write("cgroup.procs", b"0")
    }

    /// Its `cgroup.events`, freshly read, and whether any process is in it. `None` if it does not exist.
    /// The file signals priority data at the next change.
    pub(crate) fn events(&self) -> io::Result<Option<(File, bool)>> {
        let mut file = match File::open(self.0.join("cgroup.events")) {
            Err(error) if is_absent(&error) => return Ok(None),
            other => other?,
        };
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        Ok(Some((file, text.contains("populated 1"))))
    }

    pub(crate) fn pids(&self) -> Vec<Pid> {
        let listed = |cgroup: &PathBuf| fs::read_to_string(cgroup.join("cgroup.procs")).unwrap_or_default();
        let text: String = self.subtree().iter().map(listed).collect();
        text.lines().filter_map(super::process::parse_pid).collect()
    }

    pub(crate) fn kill(&self) -> io::Result<()> {
        match self.write("cgroup.kill", b"1") {
            // Before Linux 5.14. A process is pinned first, and killed only if it is still listed.
            Err(error) if is_absent(&error) => {
                let pinned: Vec<_> =
                    self.pids().into_iter().filter_map(|pid| Process::open(pid).ok()?).collect();
                let listed: std::collections::HashSet<_> = self.pids().into_iter().collect();
                pinned.iter().filter(|it| listed.contains(&it.pid)).try_for_each(|it| it.signal(Signal::KILL))
            }
            other => other,
        }
    }

    pub(crate) fn remove(&self) -> io::Result<()> {
        super::limits::twins(&self.0).chain(self.subtree().into_iter().rev()).try_for_each(|cgroup| {
            match fs::remove_dir(cgroup) {
                Err(error) if is_absent(&error) => Ok(()),
                other => other,
            }
        })
    }

    /// Itself and any cgroups that its task made in it, parents first.
    fn subtree(&self) -> Vec<PathBuf> {
        let (mut found, mut next) = (vec![self.0.clone()], 0);
        while let Some(parent) = found.get(next) {
            let entries = fs::read_dir(parent).into_iter().flatten().flatten();
            found.extend(entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()));
            next += 1;
        }
        found
    }

    fn write(&self, file: &str, text: &[u8]) -> io::Result<()> {
        File::options().write(true).open(self.0.join(file))?.write_all(text)
    }
}
