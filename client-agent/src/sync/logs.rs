//! Reading a task's log as one stream of bytes, across its rotated files.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::fd::OwnedFd,
    path::Path,
    sync::Arc,
    time::Duration,
};

use drover_jobspec::runtime::{AllocId, TaskPhase};
use drover_proto::agent::{Failure, ReadLogs, answer_chunk::Body};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use tokio::{
    io::{Interest, unix::AsyncFd},
    task::spawn_blocking,
};

use super::{
    answers::{Reply, failure, not_found},
    wire,
};
use crate::{
    engine::Remote,
    host::{
        folder::Folder,
        is_absent,
        layout::{LOGS, SHARED},
        register,
    },
    supervisor::LogFiles,
};

const CHUNK_BYTES: u64 = 64 << 10;
/// For when inotify has no room for us.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(super) async fn send(mut request: ReadLogs, remote: &Remote, reply: &Reply) -> Result<(), Failure> {
    let id: AllocId = wire::id(&request.alloc_id).map_err(failure)?;
    let (folder, mut reports) = (remote.node.layout.alloc_dir(id), remote.outbox.subscribe());
    let task = request.task.clone();
    let phase = || {
        let task = task.clone();
        remote.with(move |engine| engine.reconciler.phase(id, &task))
    };
    let unknown = || not_found(format!("the node has no task {:?} in allocation {id}", request.task));
    phase().await.ok_or_else(unknown)?;
    reply.send(None).await.map_err(failure)?;

    let (mut cursor, mut writes) = (None, None);
    loop {
        // Asked before reading, so that a dead task's last words are not missed.
        let is_last = !request.follow || phase().await.is_none_or(|phase| phase == TaskPhase::Dead);
        if writes.is_none() && !is_last {
            writes = watch(&folder).ok();
        }
        if cursor.is_none() {
            cursor = Cursor::open(&folder, &request).map_err(failure)?;
            if request.from_end {
                // If there is no log yet, its end is its start.
                (request.from_end, request.offset) = (false, 0);
            }
        }
        if let Some(open) = cursor.take() {
            cursor = Some(open.send_to_end(reply).await.map_err(failure)?);
        }
        if is_last {
            return Ok(());
        }
        tokio::select! {
            () = written(writes.as_ref()) => {}
            _ = reports.changed() => {}
            () = tokio::time::sleep(LONGEST_PAUSE) => {}
        }
    }
}

/// Only a cue to read again, so it does no harm if a task has redirected the path.
fn watch(alloc_dir: &Path) -> io::Result<AsyncFd<Arc<OwnedFd>>> {
    let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    inotify::add_watch(&events, alloc_dir.join(SHARED).join(LOGS), WatchFlags::MODIFY | WatchFlags::ONLYDIR)?;
    register(Arc::new(events), Interest::READABLE)
}

async fn written(events: Option<&AsyncFd<Arc<OwnedFd>>>) {
    let Some(events) = events else { return std::future::pending().await };
    let _ = events.async_io(Interest::READABLE, |it| Ok(rustix::io::read(it, &mut [0; 4096])?)).await;
}

struct Cursor {
    files: LogFiles,
    number: u64,
    file: File,
}

impl Cursor {
    /// `None` while there is no log.
    fn open(alloc_dir: &Path, request: &ReadLogs) -> io::Result<Option<Self>> {
        let Some(folder) = present(Folder::open(alloc_dir).and_then(|it| it.child(SHARED)?.child(LOGS)))?
        else {
            return Ok(None);
        };
        let files = LogFiles::new(folder, &request.task, request.stderr);
        let mut numbers = files.numbers()?;
        if request.from_end {
            numbers.reverse();
        }
        let (mut skip, mut found) = (request.offset, None);
        for number in numbers {
            let Some(mut file) = present(files.read(number))? else { continue };
            let length = file.metadata()?.len();
            let within = skip.min(length);
            file.seek(SeekFrom::Start(if request.from_end { length - within } else { within }))?;
            (skip, found) = (skip - within, Some((number, file)));
            if skip == 0 {
                break;
            }
        }
        Ok(found.map(|(number, file)| Self { files, number, file }))
    }

    async fn send_to_end(mut self, reply: &Reply) -> io::Result<Self> {
        loop {
            let chunk;
            (self, chunk) = spawn_blocking(move || self.read().map(|chunk| (self, chunk))).await??;
            if chunk.is_empty() {
                return Ok(self);
            }
            reply.send(Some(Body::Data(chunk.into()))).await.map_err(io::Error::other)?;
        }
    }

    /// Empty at the end of the newest file.
    fn read(&mut self) -> io::Result<Vec<u8>> {
        let mut chunk = Vec::new();
        while (&self.file).take(CHUNK_BYTES).read_to_end(&mut chunk)? == 0 {
            let Some(next) = self.files.numbers()?.into_iter().find(|&number| number > self.number) else {
                break;
            };
            // Only now is this file known to be complete.
            if (&self.file).take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
                break;
            }
            self.number = next;
            if let Some(file) = present(self.files.read(next))? {
                self.file = file;
            }
        }
        Ok(chunk)
    }
}

fn present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if is_absent(&error) => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn read(folder: &Path, from_end: bool, offset: u64) -> io::Result<String> {
        let request = ReadLogs { task: "web".into(), from_end, offset, ..ReadLogs::default() };
        let Some(mut cursor) = Cursor::open(folder, &request)? else { return Ok(String::new()) };
        let chunks = std::iter::from_fn(|| Some(cursor.read().unwrap()).filter(|chunk| !chunk.is_empty()));
        Ok(String::from_utf8(chunks.flatten().collect()).unwrap())
    }

    #[test]
    fn an_offset_counts_across_files_from_either_end() {
        let folder = tempfile::tempdir().unwrap();
        let logs = folder.path().join("alloc/logs");
        fs::create_dir_all(&logs).unwrap();
        for (number, text) in [(9, "abc"), (10, "def"), (11, "g")] {
            fs::write(logs.join(format!("web.stdout.{number}")), text).unwrap();
        }
        let cases =
            [(false, 0, "abcdefg"), (false, 4, "efg"), (false, 99, ""), (true, 0, ""), (true, 5, "cdefg")];
        for (from_end, offset, expected) in cases {
            assert_eq!(read(folder.path(), from_end, offset).unwrap(), expected);
        }
        assert_eq!(read(folder.path(), true, u64::MAX).unwrap(), "abcdefg");
    }

    #[test]
    fn a_symlink_in_place_of_a_log_or_its_folder_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let (logs, elsewhere) = (folder.path().join("alloc/logs"), folder.path().join("elsewhere"));
        fs::create_dir_all(&logs).unwrap();
        fs::create_dir(&elsewhere).unwrap();
        fs::write(elsewhere.join("web.stdout.0"), "private").unwrap();
        std::os::unix::fs::symlink(elsewhere.join("web.stdout.0"), logs.join("web.stdout.0")).unwrap();
        assert!(read(folder.path(), false, 0).is_err());

        fs::remove_dir_all(&logs).unwrap();
        std::os::unix::fs::symlink(&elsewhere, &logs).unwrap();
        assert_eq!(read(folder.path(), false, 0).unwrap(), "");
    }
}
