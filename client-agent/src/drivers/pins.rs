//! The Docker daemon follows symlinks, and a task can put one in a path between our look and the daemon's.
//! So the daemon gets a mount of the very file or folder, in a place that no task can reach.

use std::{
    fs, io,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use rustix::{
    fs::{Mode, OFlags, ResolveFlags, openat2},
    io::Errno,
    mount::mount_bind_recursive,
};

use crate::{
    host::folder::{Folder, remove_tree},
    reconciler::Refusal,
    workload::Workload,
};

/// Removes those of the task's last run.
pub(super) fn clear(workload: &Workload) -> Result<(), Refusal> {
    remove_tree(&folder(workload))
        .map_err(|error| Refusal::passing(format!("can't clear the last run's mounts: {error}")))
}

/// `path` lies in the allocation's folder. An agent that may not mount can only check it.
pub(super) fn pin(workload: &Workload, path: &Path) -> Result<PathBuf, Refusal> {
    let pin = || {
        let (top, rules) = (workload.alloc_dir(), ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS);
        let inner = path.strip_prefix(&top).map_err(io::Error::other)?;
        let found = fs::File::from(openat2(
            Folder::open(&top)?,
            inner,
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
            rules,
        )?);
        let place = folder(workload).join(uuid::Uuid::new_v4().to_string());
        fs::create_dir_all(folder(workload))?;
        if found.metadata()?.is_dir() { fs::create_dir(&place) } else { fs::write(&place, "") }?;
        match mount_bind_recursive(format!("/proc/self/fd/{}", found.as_raw_fd()), &place) {
            Err(Errno::PERM | Errno::ACCESS) => Ok(path.to_owned()),
            mounted => Ok(mounted.map(|()| place)?),
        }
    };
    pin().map_err(|error: io::Error| Refusal::passing(format!("can't mount {}: {error}", path.display())))
}

fn folder(workload: &Workload) -> PathBuf {
    workload.node.layout.pins_dir(workload.id()).join(&workload.task().name)
}
