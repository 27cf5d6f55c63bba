//! The namespaces that a program runs in.

use std::{
    fs::File,
    io,
    os::fd::AsFd,
    path::{Path, PathBuf},
};

use rustix::{
    mount::{MountPropagationFlags, mount_bind, mount_change},
    thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space},
};
use serde::{Deserialize, Serialize};

use super::{root, sys};

/// The default is none: the program shares everything with its host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Confinement {
    /// The file that holds its allocation's network namespace.
    pub network: Option<PathBuf>,
    pub hostname: Option<String>,
    /// What it sees in place of the host's, or in a root of its own.
    pub binds: Vec<Bind>,
    pub root: Option<Root>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bind {
    pub source: PathBuf,
    pub target: PathBuf,
    pub read_only: bool,
    /// What the host later mounts below the source shows here too.
    pub follows_host: bool,
}

/// The task's folder becomes its root.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Root {
    pub shares_pids: bool,
    pub shares_ipc: bool,
    pub binds_low_ports: bool,
}

impl Confinement {
    /// Confines this process. Its PID namespace was settled when it was forked.
    pub(super) fn enter(&self, alloc_dir: &Path, task: &str) -> io::Result<()> {
        if let Some(network) = &self.network {
            move_into_link_name_space(File::open(network)?.as_fd(), Some(LinkNameSpaceType::Network))?;
        }
        if let Some(name) = &self.hostname {
            sys::unshare(UnshareFlags::NEWUTS)?;
            rustix::system::sethostname(name.as_bytes())?;
        }
        if self.root.is_none() && self.binds.is_empty() {
            return Ok(());
        }
        sys::unshare(UnshareFlags::NEWNS)?;
        // Nothing that is mounted from here on reaches the host.
        mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
        let Some(own) = self.root else {
            return Ok(self.binds.iter().try_for_each(|bind| mount_bind(&bind.source, &bind.target))?);
        };
        if !own.shares_ipc {
            sys::unshare(UnshareFlags::NEWIPC)?;
        }
        root::enter(alloc_dir, task, &self.binds)
    }
}
