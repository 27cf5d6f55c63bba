//! A task's folders. An earlier run may have tampered with them, so no symlink is followed.

use std::{ffi::CString, io, path::Path};

use rustix::{
    fs::{Mode, fchmod, fchown},
    mount::{MountFlags, mount},
};
use serde::{Deserialize, Serialize};

use super::{Inheritance, Payload, sys::Account};
use crate::host::{
    folder::Folder,
    layout::{LOGS, SECRETS, SHARED},
};

/// Anyone may add to it, and nobody may replace what others put there.
const COMMON: u32 = 0o1777;
/// Only its task may change it.
pub(crate) const OWN: u32 = 0o755;
pub(super) const DATA: &str = "data";
pub(crate) const LOCAL: &str = "local";

/// What a task's folders start with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Furnishing {
    pub inheritance: Option<Inheritance>,
    pub payload: Option<Payload>,
    /// The size of the file system in memory that holds its secrets. Zero for a plain folder.
    pub secrets_mb: u32,
    /// A container may run as any user. Its folders are open to all, inside one that only the daemon enters.
    pub is_for_container: bool,
}

impl Furnishing {
    /// Makes whatever is missing, and returns the folder of the logs.
    pub(crate) fn apply(
        &self,
        alloc_dir: &Path,
        task: &str,
        account: Option<&Account>,
    ) -> io::Result<Folder> {
        let alloc = Folder::open(alloc_dir)?;
        let shared = alloc.ensure(SHARED, COMMON)?;
        if let Some(inheritance) = &self.inheritance {
            inheritance.claim(&alloc, &shared)?;
        }
        shared.ensure(DATA, 0o777)?;
        shared.ensure("tmp", COMMON)?;
        let task = alloc.ensure(task, OWN)?;
        let inner = [task.ensure(LOCAL, OWN)?, self.secrets(&task)?, task.ensure("tmp", 0o700)?];
        if self.is_for_container {
            fchmod(&task, Mode::RWXU)?;
            inner.iter().try_for_each(|folder| fchmod(folder, Mode::from_raw_mode(0o777)))?;
        } else if let Some(account) = account {
            inner
                .iter()
                .chain([&task])
                .try_for_each(|it| fchown(it, Some(account.uid), Some(account.gid)))?;
        }
        if let Some(payload) = &self.payload {
            let [local, ..] = &inner;
            let explain = |error| io::Error::other(format!("can't write the dispatch payload: {error}"));
            payload.write(local, account).map_err(explain)?;
        }
        shared.ensure(LOGS, 0o755)
    }

    /// An agent that may not mount keeps secrets in a plain folder.
    fn secrets(&self, task: &Folder) -> io::Result<Folder> {
        let plain = task.ensure(SECRETS, 0o700)?;
        if self.secrets_mb == 0 || task.has_mount(SECRETS) {
            return Ok(plain);
        }
        let options = CString::new(format!("size={}m,mode=700", self.secrets_mb))?;
        let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
        match mount("drover-secrets", plain.pinned_path(), "tmpfs", flags, options.as_c_str()) {
            Err(rustix::io::Errno::PERM | rustix::io::Errno::ACCESS) => Ok(plain),
            mounted => mounted.map_err(io::Error::from).and_then(|()| task.child(SECRETS)),
        }
    }
}
