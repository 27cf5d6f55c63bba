//! The file in which a supervisor says what became of its run.
//!
//! Entries are appended, each behind its length, and the last whole one counts. So a reader never sees
//! half a change, and the exit status lands in a disk block that the first entry already claimed.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    net::IpAddr,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use drover_jobspec::runtime::Exit;
use drover_proto::record;
use serde::{Deserialize, Serialize};

use crate::{
    host::{is_absent, process::Identity},
    reconciler::Refusal,
};

static BOOT: LazyLock<String> =
    LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default());

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Status {
    pub run: u32,
    pub stage: Stage,
    /// The supervisor saw the last descendant go.
    pub cleared: bool,
    /// The id of the run's container, if it has one.
    pub container: Option<String>,
    /// The address of that container, if it has its own.
    pub address: Option<IpAddr>,
    boot: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Stage {
    Starting,
    Started(Identity),
    /// Its container has started.
    Contained,
    Refused(Refusal),
    Exited(Exit),
}

impl Status {
    /// `None` if no run has begun, or a reboot cut the last one short.
    pub(crate) fn read(path: &Path) -> io::Result<Option<Self>> {
        let bytes = match fs::read(path) {
            Err(error) if is_absent(&error) => return Ok(None),
            other => other?,
        };
        let (mut rest, mut last) = (bytes.as_slice(), None::<Self>);
        while let Some((length, tail)) = rest.split_first_chunk()
            && let Some((entry, tail)) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)
            && let Ok(status) = record::decode(entry)
        {
            (rest, last) = (tail, Some(status));
        }
        let unfinished =
            |status: &Self| matches!(status.stage, Stage::Starting | Stage::Started(_) | Stage::Contained);
        Ok(last.filter(|status| status.boot == *BOOT || !unfinished(status)))
    }
}

/// The writing end. Its lock makes one supervisor per task a matter of fact.
pub(super) struct Journal {
    file: File,
    path: PathBuf,
    run: u32,
    container: Option<String>,
    pub address: Option<IpAddr>,
}

impl Journal {
    /// Claims `run`. `None` if another supervisor has the task, or has had this run.
    pub(super) fn begin(path: &Path, run: u32, container: Option<String>) -> io::Result<Option<Self>> {
        let claim = || {
            let file = File::options().append(true).create(true).open(path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                other => other?,
            }
            if Status::read(path)?.is_some_and(|last| last.run >= run) {
                return Ok(None);
            }
            if file.metadata()?.len() > 0 {
                file.set_len(0)?;
            }
            let mut journal = Self { file, path: path.to_owned(), run, container, address: None };
            journal.note(Stage::Starting)?;
            Ok(Some(journal))
        };
        claim()
            .map_err(|error: io::Error| io::Error::other(format!("can't write {}: {error}", path.display())))
    }

    pub(super) fn note(&mut self, stage: Stage) -> io::Result<()> {
        self.append(stage, false)
    }

    /// Writes the last entry, and makes it outlast a power cut.
    pub(super) fn finish(mut self, stage: Stage) -> io::Result<()> {
        self.append(stage, true)?;
        self.file.sync_data()?;
        self.path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
    }

    fn append(&mut self, stage: Stage, cleared: bool) -> io::Result<()> {
        let status = Status {
            run: self.run,
            stage,
            cleared,
            container: self.container.clone(),
            address: self.address,
            boot: BOOT.clone(),
        };
        let entry = record::encode(&status).map_err(io::Error::other)?;
        let length = u32::try_from(entry.len()).map_err(io::Error::other)?;
        self.file.write_all(&[&length.to_le_bytes()[..], &entry].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_claimed_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("task");
        let first = Journal::begin(&path, 1, None).unwrap().unwrap();
        assert!(Journal::begin(&path, 2, None).unwrap().is_none(), "the task has a supervisor");
        first.file.unlock().unwrap();
        first.finish(Stage::Exited(Exit::Code(3))).unwrap();
        assert!(Journal::begin(&path, 1, None).unwrap().is_none(), "the run is over");
        assert!(Journal::begin(&path, 2, None).unwrap().is_some());
    }

    #[test]
    fn a_torn_entry_leaves_the_one_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("task");
        let mut journal = Journal::begin(&path, 1, None).unwrap().unwrap();
        journal.note(Stage::Exited(Exit::Code(3))).unwrap();
        journal.file.set_len(journal.file.metadata().unwrap().len() - 1).unwrap();
        assert!(matches!(Status::read(&path).unwrap().unwrap().stage, Stage::Starting));
    }

    #[test]
    fn only_an_ended_run_is_remembered_across_a_reboot() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("task");
        for (stage, remembered) in [(Stage::Starting, false), (Stage::Exited(Exit::Code(0)), true)] {
            let entry = record::encode(&Status {
                run: 1,
                stage,
                cleared: false,
                container: None,
                address: None,
                boot: "earlier".into(),
            })
            .unwrap();
            fs::write(&path, [&(entry.len() as u32).to_le_bytes()[..], &entry].concat()).unwrap();
            assert_eq!(Status::read(&path).unwrap().is_some(), remembered);
        }
    }
}
