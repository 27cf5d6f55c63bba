//! A mount that a test makes.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// It is detached when dropped, if it is still there.
pub(crate) struct Mount(PathBuf);

impl Mount {
    pub(crate) fn new(arguments: &[&str], target: &Path) -> Self {
        assert!(Command::new("mount").args(arguments).arg(target).status().unwrap().success());
        let mount = Self(target.to_owned());
        assert!(mount.exists());
        mount
    }

    pub(crate) fn exists(&self) -> bool {
        let mounts = fs::read_to_string("/proc/self/mountinfo").unwrap();
        mounts.lines().filter_map(|line| line.split(' ').nth(4)).any(|target| Path::new(target) == self.0)
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        if self.exists() {
            let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
        }
    }
}

/// Removes a folder, and first unmounts the secrets and namespaces that an agent keeps in it.
pub(crate) fn wipe(folder: &std::path::Path) {
    let mounts = std::fs::read_to_string("/proc/self/mounts").unwrap();
    for point in mounts
        .lines()
        .rev()
        .filter_map(|line| line.split(' ').nth(1))
        .filter(|it| std::path::Path::new(it).starts_with(folder))
    {
        rustix::mount::unmount(point, rustix::mount::UnmountFlags::DETACH).unwrap();
    }
    std::fs::remove_dir_all(folder).unwrap();
}
