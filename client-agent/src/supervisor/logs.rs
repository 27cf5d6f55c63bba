//! A task's output, as numbered files of bounded size: `TASK.stdout.0`, `TASK.stdout.1`, and so on.

use std::{
    fs::File,
    io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write},
    os::fd::{AsFd, BorrowedFd},
};

use rustix::fs::OFlags;

use super::LogLimits;
use crate::host::folder::Folder;

/// The files of one of a task's two streams.
pub(crate) struct LogFiles {
    folder: Folder,
    prefix: String,
}

impl LogFiles {
    pub(crate) fn new(folder: Folder, task: &str, stderr: bool) -> Self {
        Self { folder, prefix: format!("{task}.{}.", if stderr { "stderr" } else { "stdout" }) }
    }

    /// Oldest first.
    pub(crate) fn numbers(&self) -> io::Result<Vec<u64>> {
        let names = self.folder.names()?;
        let number = |name: &std::ffi::CString| name.to_str().ok()?.strip_prefix(&self.prefix)?.parse().ok();
        let mut numbers: Vec<u64> = names.iter().filter_map(number).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    pub(crate) fn read(&self, number: u64) -> io::Result<File> {
        self.folder.file(&self.name(number), OFlags::RDONLY)
    }

    fn append(&self, number: u64) -> io::Result<File> {
        self.folder.file(&self.name(number), OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE)
    }

    fn name(&self, number: u64) -> String {
        format!("{}{number}", self.prefix)
    }
}

pub(super) struct Rotator {
    files: LogFiles,
    limits: LogLimits,
    number: u64,
    file: File,
    room: u64,
}

impl Rotator {
    /// Carries on where an earlier run stopped.
    pub(super) fn open(files: LogFiles, limits: LogLimits) -> io::Result<Self> {
        let number = files.numbers()?.last().copied().unwrap_or(0);
        let file = files.append(number)?;
        let room = limits.file_bytes.saturating_sub(file.metadata()?.len());
        Ok(Self { files, limits, number, file, room })
    }

    pub(super) fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(fits) = usize::try_from(self.room).ok().filter(|&room| room < bytes.len()) {
            // End the file with a whole line, if one ends in sight.
            let line_end = bytes.iter().take(fits).rposition(|&byte| byte == b'\n');
            let (head, tail) = bytes.split_at(line_end.map_or(fits, |at| at + 1));
            self.file.write_all(head)?;
            self.room = 0;
            self.rotate()?;
            bytes = tail;
        }
        self.file.write_all(bytes)?;
        self.room -= bytes.len() as u64;
        Ok(())
    }

    fn rotate(&mut self) -> io::Result<()> {
        let next = self.number.saturating_add(1);
        for old in self.files.numbers()? {
            if old.saturating_add(self.limits.files) <= next {
                // One that can't be removed is no reason to stop logging.
                let _ = self.files.folder.unlink(&self.files.name(old));
            }
        }
        self.file = self.files.append(next)?;
        (self.number, self.room) = (next, self.limits.file_bytes.max(1));
        Ok(())
    }
}

/// A pipe from the task, and the files that it flows into.
pub(super) struct Stream {
    pipe: PipeReader,
    rotator: Rotator,
}

#[derive(PartialEq, Eq)]
pub(super) enum Flow {
    Copied,
    Dry,
    Closed,
}

impl Stream {
    const CHUNK: usize = 16 << 10;
    /// The most that a task can make a pipe hold, by default.
    const PIPE_MAX: usize = 1 << 20;

    pub(super) fn open(files: LogFiles, limits: LogLimits) -> io::Result<(Self, PipeWriter)> {
        let (pipe, task_end) = io::pipe()?;
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok((Self { pipe, rotator: Rotator::open(files, limits)? }, task_end))
    }

    pub(super) fn copy(&mut self) -> Flow {
        let mut chunk = [0; Self::CHUNK];
        match self.pipe.read(&mut chunk) {
            Ok(length @ 1..) => {
                // On a full disk, losing output is better than blocking the task.
                let _ = self.rotator.write(&chunk[..length]);
                Flow::Copied
            }
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Flow::Dry,
            _ => Flow::Closed,
        }
    }

    /// Copies what is in the pipe. It does not wait for the end: a stranger may have been handed the pipe.
    pub(super) fn drain(&mut self) {
        for _ in 0..Self::PIPE_MAX / Self::CHUNK {
            if self.copy() != Flow::Copied {
                break;
            }
        }
    }
}

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::*;

    fn rotator(folder: &Path) -> io::Result<Rotator> {
        let files = LogFiles::new(Folder::open(folder).unwrap(), "web", false);
        Rotator::open(files, LogLimits { files: 2, file_bytes: 10 })
    }

    #[test]
    fn files_end_on_a_line_and_only_the_newest_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        rotator(folder.path()).unwrap().write(b"one\ntwo\nthree\n").unwrap();
        let mut second_run = rotator(folder.path()).unwrap();
        second_run.write(b"0123456789").unwrap();
        let text = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        assert_eq!(second_run.files.numbers().unwrap(), [1, 2]);
        assert_eq!([text("web.stdout.1"), text("web.stdout.2")], ["three\n0123", "456789"]);
    }

    #[test]
    fn a_log_is_not_written_through_a_symlink() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("other"), "").unwrap();
        std::os::unix::fs::symlink("other", folder.path().join("web.stdout.0")).unwrap();
        assert!(rotator(folder.path()).is_err());
    }
}
