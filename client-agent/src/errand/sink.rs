//! Writing in an allocation's folder: through no symlink, within a budget, and never until the disk is full.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::fd::AsFd,
};

use rustix::{
    fs::{self, AtFlags, Mode, OFlags},
    process::{Gid, Uid},
};

use super::Place;
use crate::{host::folder::Folder, reconciler::Refusal, supervisor, workload::steps};

const MAX_ENTRIES: u32 = 1_000_000;
/// What is left free: this share of the disk, but no more than [`MAX_RESERVE_BYTES`].
const RESERVE_PERCENT: u64 = 5;
const MAX_RESERVE_BYTES: u64 = 512 << 20;
/// What a file is called until it is whole. A fixed name leaves at most one behind, for the next try to replace.
const UNFINISHED: &str = ".drover-unfinished";

/// A path from the allocation's folder.
type Steps<'a> = &'a [String];

pub(super) struct Sink {
    root: Folder,
    unfinished: String,
    pub owner: (Option<Uid>, Option<Gid>),
    budget: Budget,
    entries: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Budget {
    limit: u64,
    spent: u64,
}

impl Sink {
    pub(super) fn open(place: &Place, limit_bytes: u64) -> Result<Self, Refusal> {
        let account = place.user.as_deref().map(supervisor::account).transpose()?;
        let root = Folder::open(&place.alloc_dir).map_err(|error| Refusal::passing(error.to_string()))?;
        let (owner, unfinished) =
            (account.map(|it| (it.uid, it.gid)).unzip(), format!("{UNFINISHED}-{}", place.task));
        Ok(Self { root, unfinished, owner, budget: Budget::new(limit_bytes), entries: 0 })
    }

    pub(super) fn folder(&mut self, path: Steps<'_>) -> io::Result<Folder> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} files")));
        }
        path.iter().try_fold(self.root.try_clone()?, |folder, step| match folder.child(step) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                keep_reserve(&folder)?;
                let child = folder.ensure(step, 0o755)?;
                fs::fchown(&child, self.owner.0, self.owner.1)?;
                Ok(child)
            }
            found => found.map_err(|error| io::Error::other(format!("{step:?} is no plain folder: {error}"))),
        })
    }

    /// Replaces what is there in one step.
    pub(super) fn file(&mut self, path: Steps<'_>, mode: u32, content: &mut dyn Read) -> io::Result<()> {
        let (folder, name) = self.parent(path)?;
        let _ = folder.unlink(&self.unfinished);
        let mut file = folder.file(&self.unfinished, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        let fill = || {
            fs::fchown(&file, self.owner.0, self.owner.1)?;
            // No job makes a set-id program.
            fs::fchmod(&file, Mode::from_raw_mode(mode & 0o777))?;
            self.budget.copy(content, &mut file)?;
            Ok(fs::renameat(&folder, &self.unfinished, &folder, name)?)
        };
        ({ fill })().inspect_err(|_| drop(folder.unlink(&self.unfinished)))
    }

    pub(super) fn symlink(&mut self, path: Steps<'_>, target: &str) -> io::Result<()> {
        let (folder, name) = self.parent(path)?;
        // What comes before a later `..` may be a link itself.
        let turns_back =
            target.split('/').skip_while(|step| matches!(*step, "" | "." | "..")).any(|step| step == "..");
        if turns_back
            || target.starts_with('/')
            || steps(&format!("{}/../{target}", path.join("/"))).is_none()
        {
            return Err(io::Error::other(format!("the link {name:?} leads out of the allocation's folder")));
        }
        keep_reserve(&folder)?;
        let _ = folder.unlink(name);
        fs::symlinkat(target, &folder, name)?;
        Ok(fs::chownat(&folder, name, self.owner.0, self.owner.1, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    pub(super) fn read(&self, path: Steps<'_>) -> io::Result<File> {
        let (name, folders) = path.split_last().ok_or(io::ErrorKind::IsADirectory)?;
        self.root.descend(folders)?.file(name, OFlags::RDONLY)
    }

    fn parent<'a>(&mut self, path: Steps<'a>) -> io::Result<(Folder, &'a str)> {
        let (name, folders) = path.split_last().ok_or(io::ErrorKind::IsADirectory)?;
        Ok((self.folder(folders)?, name))
    }
}

impl Budget {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, spent: 0 }
    }

    pub(super) fn spend(&mut self, bytes: u64) -> io::Result<()> {
        self.spent += bytes;
        if self.spent > self.limit {
            return Err(io::Error::other(format!("it is larger than the limit of {} MiB", self.limit >> 20)));
        }
        Ok(())
    }

    pub(super) fn copy(&mut self, from: &mut dyn Read, to: &mut File) -> io::Result<()> {
        let mut chunk = Vec::new();
        loop {
            keep_reserve(&*to)?;
            chunk.clear();
            if (&mut *from).take(256 << 10).read_to_end(&mut chunk)? == 0 {
                return Ok(());
            }
            self.spend(chunk.len() as u64)?;
            to.write_all(&chunk)?;
        }
    }
}

pub(super) fn keep_reserve(on: impl AsFd) -> io::Result<()> {
    let disk = fs::fstatvfs(on)?;
    let reserve =
        (disk.f_blocks.saturating_mul(disk.f_frsize) / 100 * RESERVE_PERCENT).min(MAX_RESERVE_BYTES);
    if disk.f_bavail.saturating_mul(disk.f_frsize) < reserve || disk.f_favail < disk.f_files / 100 {
        return Err(io::Error::other("the disk is nearly full"));
    }
    Ok(())
}
