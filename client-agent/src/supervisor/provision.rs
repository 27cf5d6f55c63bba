//! What a task finds in its folders at the start: a predecessor's sticky disk, and a dispatch's payload.

use std::{
    io::{self, Write},
    os::fd::AsFd,
    path::PathBuf,
};

use rustix::{
    fs::{OFlags, RenameFlags, fchown, renameat_with},
    io::Errno,
};
use serde::{Deserialize, Serialize};

use super::{
    sys::Account,
    workspace::{DATA, LOCAL, OWN},
};
use crate::host::{folder::Folder, layout::SHARED};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inheritance {
    /// The folder of the allocation that came before.
    pub from: PathBuf,
    /// All of the group's, since that folder may be gone before the last of them starts.
    pub tasks: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Payload {
    /// The folders between `local/` and the file.
    pub folders: Vec<String>,
    pub file: String,
    pub bytes: Vec<u8>,
}

impl Inheritance {
    /// Each move is one rename that replaces nothing, so it may be repeated, or raced by a sibling.
    pub(super) fn claim(&self, alloc: &Folder, shared: &Folder) -> io::Result<()> {
        let Some(old) = if_folder(Folder::open(&self.from))? else { return Ok(()) };
        if let Some(old_shared) = if_folder(old.child(SHARED))? {
            take(DATA, &old_shared, shared)?;
        }
        for task in &self.tasks {
            if let Some(old_task) = if_folder(old.child(task))? {
                take(LOCAL, &old_task, &alloc.ensure(task, OWN)?)?;
            }
        }
        Ok(())
    }
}

fn take(name: &str, from: &Folder, to: &Folder) -> io::Result<()> {
    if if_folder(from.child(name))?.is_none() {
        return Ok(());
    }
    match renameat_with(from, name, to, name, RenameFlags::NOREPLACE) {
        Ok(()) | Err(Errno::NOENT | Errno::EXIST) => Ok(()),
        Err(error) => Err(io::Error::other(format!("can't take over the sticky {name}/: {error}"))),
    }
}

/// `None` for what is missing, or was replaced by a symlink or a file.
fn if_folder(opened: io::Result<Folder>) -> io::Result<Option<Folder>> {
    match opened.as_ref().err().and_then(Errno::from_io_error) {
        Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
        _ => opened.map(Some),
    }
}

impl Payload {
    /// Always a new file, since an earlier run may have left a link in its place.
    pub(super) fn write(&self, local: &Folder, account: Option<&Account>) -> io::Result<()> {
        let hand_over =
            |made: &dyn AsFd| account.map_or(Ok(()), |it| fchown(made, Some(it.uid), Some(it.gid)));
        let mut folder = local.try_clone()?;
        for name in &self.folders {
            folder = folder.ensure(name, OWN)?;
            hand_over(&folder)?;
        }
        match folder.unlink(&self.file) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        let mut file = folder.file(&self.file, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        hand_over(&file)?;
        file.write_all(&self.bytes)
    }
}
