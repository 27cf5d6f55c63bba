//! Folders that tasks can write in. Nothing here follows a symlink, and deletion never crosses a mount.

use std::{
    ffi::{CStr, CString},
    fs::File,
    io,
    os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
    path::Path,
};

use rustix::{
    fs::{self, AtFlags, Mode, OFlags, ResolveFlags},
    io::Errno,
    mount::{MountPropagationFlags, UnmountFlags, mount_change, unmount},
};

const DIRECTORY: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC).union(OFlags::NOFOLLOW);
/// Deletion holds this many folders open at most, however deep the tree.
const MAX_DEPTH: u32 = 32;

pub(crate) struct Folder(OwnedFd);

impl Folder {
    /// `path` is trusted up to its last part.
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(path, DIRECTORY, Mode::empty())?))
    }

    pub(crate) fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    pub(crate) fn child(&self, name: &str) -> io::Result<Self> {
        Ok(Self(fs::openat(self, name, DIRECTORY, Mode::empty())?))
    }

    /// Opens a child, first making it with exactly `mode` if it is missing.
    pub(crate) fn ensure(&self, name: &str, mode: u32) -> io::Result<Self> {
        let mode = Mode::from_raw_mode(mode);
        match fs::mkdirat(self, name, mode) {
            Err(Errno::EXIST) => self.child(name),
            made => {
                made?;
                let child = self.child(name)?;
                fs::fchmod(&child, mode)?;
                Ok(child)
            }
        }
    }

    /// Opens the folder that `steps` lead to.
    pub(crate) fn descend(&self, steps: &[String]) -> io::Result<Self> {
        steps.iter().try_fold(self.try_clone()?, |folder, step| folder.child(step))
    }

    /// Whether something is mounted on a child.
    pub(crate) fn has_mount(&self, name: &str) -> bool {
        let (own, its) = (fs::fstat(self), fs::statat(self, name, AtFlags::SYMLINK_NOFOLLOW));
        own.is_ok_and(|own| its.is_ok_and(|its| its.st_dev != own.st_dev))
    }

    /// A path that means this folder, whatever is renamed meanwhile.
    pub(crate) fn pinned_path(&self) -> String {
        format!("/proc/self/fd/{}", self.0.as_raw_fd())
    }

    /// Opens a plain file: not a link to another, nor a fifo that would block us.
    pub(crate) fn file(&self, name: &str, access: OFlags) -> io::Result<File> {
        let flags = access | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = File::from(fs::openat(self, name, flags, Mode::from_raw_mode(0o644))?);
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(io::Error::other(format!("{name} is not a plain file")))
        }
    }

    pub(crate) fn names(&self) -> io::Result<Vec<CString>> {
        let mut names = Vec::new();
        for entry in fs::Dir::read_from(self)? {
            let name = entry?.file_name().to_owned();
            if !matches!(name.to_bytes(), b"." | b"..") {
                names.push(name);
            }
        }
        Ok(names)
    }

    pub(crate) fn unlink(&self, name: &str) -> io::Result<()> {
        Ok(fs::unlinkat(self, name, AtFlags::empty())?)
    }

    /// Removes anything but a folder. A folder is returned, open, to be emptied.
    fn unlink_or_open(&self, name: &CStr) -> rustix::io::Result<Option<Self>> {
        match fs::unlinkat(self, name, AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT) => return Ok(None),
            Err(Errno::ISDIR) => {}
            Err(error) => return Err(error),
        }
        if !rustix::process::geteuid().is_root() {
            // A task may have made it read-only, which stops everyone but root.
            let _ = fs::chmodat(self, name, Mode::RWXU, AtFlags::empty());
        }
        fs::openat2(self, name, DIRECTORY, Mode::empty(), ResolveFlags::NO_XDEV).map(|fd| Some(Self(fd)))
    }

    /// As [`Folder::unlink_or_open`], first detaching whatever a task left mounted there.
    fn uncover(&self, name: &CStr) -> io::Result<Option<Self>> {
        loop {
            match self.unlink_or_open(name) {
                Err(Errno::XDEV | Errno::BUSY) => self.detach(name).map_err(|error| {
                    io::Error::other(format!("can't unmount what is mounted on {name:?}: {error}"))
                })?,
                other => return Ok(other?),
            }
        }
    }

    /// The data behind the mount stays as it is.
    pub(crate) fn detach(&self, name: &CStr) -> rustix::io::Result<()> {
        let mount = fs::openat(self, name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
        let path = format!("/proc/self/fd/{}", mount.as_raw_fd());
        // Or else unmounting a recursive bind would spread to the mounts that it copies.
        mount_change(&path, MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        unmount(&path, UnmountFlags::DETACH)
    }
}

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Removes `path` and all in it, detaching any mount inside. What is already gone counts as removed.
pub(crate) fn remove_tree(path: &Path) -> io::Result<()> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::Error::other(format!("{} names no folder", path.display())));
    };
    let parent = match fs::open(parent, DIRECTORY.difference(OFlags::NOFOLLOW), Mode::empty()) {
        Err(Errno::NOENT) => return Ok(()),
        other => Folder(other?),
    };
    let name = CString::new(name.as_encoded_bytes())?;
    let Some(top) = parent.unlink_or_open(&name)? else { return Ok(()) };
    while empty(&top, &top, 0)? {}
    Ok(fs::unlinkat(&parent, &name, AtFlags::REMOVEDIR)?)
}

/// Empties `folder`. What lies too deep is moved up into `top` instead, and the result says so.
fn empty(folder: &Folder, top: &Folder, depth: u32) -> io::Result<bool> {
    let mut moved = false;
    for name in folder.names()? {
        let Some(child) = folder.uncover(&name)? else { continue };
        if depth < MAX_DEPTH {
            moved |= empty(&child, top, depth + 1)?;
            fs::unlinkat(folder, &name, AtFlags::REMOVEDIR)?;
        } else {
            fs::renameat(folder, &name, top, uuid::Uuid::new_v4().simple().to_string())?;
            moved = true;
        }
    }
    Ok(moved)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn deletion_removes_a_symlink_and_not_its_target() {
        let root = tempfile::tempdir().unwrap();
        let (kept, doomed) = (root.path().join("kept"), root.path().join("doomed"));
        std::fs::create_dir_all(kept.join("data")).unwrap();
        std::fs::create_dir(&doomed).unwrap();
        symlink(&kept, doomed.join("link")).unwrap();
        remove_tree(&doomed).unwrap();
        assert!(!doomed.exists() && kept.join("data").exists());
        remove_tree(&doomed).unwrap();
    }

    #[test]
    fn a_very_deep_or_read_only_tree_is_removed() {
        let root = tempfile::tempdir().unwrap();
        let doomed = root.path().join("doomed");
        let mut folder = Folder::open(root.path()).unwrap().ensure("doomed", 0o700).unwrap();
        for _ in 0..3000 {
            folder = folder.ensure("deeper", 0o700).unwrap();
        }
        drop(folder);
        std::fs::set_permissions(doomed.join("deeper"), std::fs::Permissions::from_mode(0o500)).unwrap();
        remove_tree(&doomed).unwrap();
        assert!(!doomed.exists());
    }
}
