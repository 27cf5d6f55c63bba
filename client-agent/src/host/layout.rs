//! The names of everything that an agent makes on its host.

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use drover_jobspec::runtime::AllocId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::folder::{Folder, remove_tree};

const ALLOCS: &str = "allocs";
const RUNS: &str = "runs";
/// In an allocation's folder: what its tasks share.
pub(crate) const SHARED: &str = "alloc";
/// In a task's folder.
pub(crate) const SECRETS: &str = "secrets";
/// In [`SHARED`].
pub(crate) const LOGS: &str = "logs";
/// The variable that marks a task's processes, for hosts without cgroups.
pub(crate) const MARK: &str = "DROVER_TASK";

/// Tells this agent's things from those of others on the host. It needs nothing from the data folder,
/// so it is the same after that is lost.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Owner(String);

impl Owner {
    /// `data_dir` must be canonical.
    pub(crate) fn new(name: &str, data_dir: &Path) -> Self {
        let digest =
            Sha256::digest([name.as_bytes(), b"\0", data_dir.as_os_str().as_encoded_bytes()].concat());
        Self(digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect())
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub owner: Owner,
    pub data_dir: PathBuf,
}

impl Layout {
    /// A task under another user can pass through to its own folder, and can't list the others.
    pub(crate) fn create(&self) -> io::Result<()> {
        let data = Folder::open(&self.data_dir)?;
        data.ensure(ALLOCS, 0o711)?;
        data.ensure(RUNS, 0o700).map(drop)
    }

    pub(crate) fn create_for(&self, id: AllocId) -> io::Result<()> {
        self.create()?;
        Folder::open(&self.runs())?.ensure(&id.to_string(), 0o700)?;
        Folder::open(&self.allocs())?.ensure(&id.to_string(), 0o755).map(drop)
    }

    pub(crate) fn create_private_dir(&self, id: AllocId) -> io::Result<()> {
        self.create_for(id)?;
        Folder::open(&self.run_dir(id))?.ensure(SHARED, 0o700).map(drop)
    }

    /// The record of its runs goes first, since that can always be removed.
    pub(crate) fn remove(&self, id: AllocId) -> io::Result<()> {
        remove_tree(&self.run_dir(id))?;
        remove_tree(&self.alloc_dir(id))
    }

    pub(crate) fn allocs(&self) -> PathBuf {
        self.data_dir.join(ALLOCS)
    }

    pub(crate) fn alloc_dir(&self, id: AllocId) -> PathBuf {
        self.allocs().join(id.to_string())
    }

    /// The supervisors' status files, out of the tasks' reach.
    pub(crate) fn runs(&self) -> PathBuf {
        self.data_dir.join(RUNS)
    }

    pub(crate) fn run_dir(&self, id: AllocId) -> PathBuf {
        self.runs().join(id.to_string())
    }

    /// What the agent keeps for an allocation's tasks, out of their reach. No task can have this name.
    pub(crate) fn private_dir(&self, id: AllocId) -> PathBuf {
        self.run_dir(id).join(SHARED)
    }

    /// It is made before any part of a network, and removed after the last.
    pub(crate) fn network_dir(&self, id: AllocId) -> PathBuf {
        self.private_dir(id).join("network")
    }

    /// The mounts that containers' own are copied from.
    pub(crate) fn pins_dir(&self, id: AllocId) -> PathBuf {
        self.private_dir(id).join("pins")
    }

    pub(crate) fn mark(&self, id: AllocId, task: &str) -> String {
        format!("{}/{id}/{task}", self.owner)
    }

    /// The allocation and task in a mark, if it is one of ours.
    pub(crate) fn unmark(&self, mark: &str) -> Option<(AllocId, String)> {
        let (id, task) = mark.strip_prefix(&self.owner.0)?.strip_prefix('/')?.split_once('/')?;
        Some((id.parse().ok()?, task.to_owned())).filter(|_| is_task_name(task))
    }
}

/// Whether `name` can be a task's folder. Servers refuse other names, and the agent relies on nobody.
pub(crate) fn is_task_name(name: &str) -> bool {
    !matches!(name, "" | "." | ".." | SHARED) && !name.contains(['/', '\0', '\n'])
}
