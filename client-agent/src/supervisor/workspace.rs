//! A task's folders. An earlier run may have tampered with them, so no symlink is followed.

use std::io;

use super::{Launch, sys::Account};
use crate::host::{
    folder::Folder,
    layout::{LOGS, SHARED},
};

/// Anyone may add to it, and nobody may replace what others put there.
const COMMON: u32 = 0o1777;
/// Only its task may change it.
pub(super) const OWN: u32 = 0o755;
pub(super) const DATA: &str = "data";
pub(super) const LOCAL: &str = "local";

/// Makes whatever is missing, and returns the folder of the logs.
pub(super) fn prepare(launch: &Launch, account: Option<&Account>) -> io::Result<Folder> {
    let alloc = Folder::open(&launch.alloc_dir)?;
    let shared = alloc.ensure(SHARED, COMMON)?;
    if let Some(inheritance) = &launch.program.inheritance {
        inheritance.claim(&alloc, &shared)?;
    }
    shared.ensure(DATA, 0o777)?;
    shared.ensure("tmp", COMMON)?;

    let task = alloc.ensure(&launch.task, OWN)?;
    let inner = [task.ensure(LOCAL, OWN)?, task.ensure("secrets", 0o700)?, task.ensure("tmp", 0o700)?];
    if let Some(account) = account {
        for folder in inner.iter().chain([&task]) {
            rustix::fs::fchown(folder, Some(account.uid), Some(account.gid))?;
        }
    }
    if let Some(payload) = &launch.program.payload {
        let [local, ..] = &inner;
        let explain = |error| io::Error::other(format!("can't write the dispatch payload: {error}"));
        payload.write(local, account).map_err(explain)?;
    }
    shared.ensure(LOGS, 0o755)
}
