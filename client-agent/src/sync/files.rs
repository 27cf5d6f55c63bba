//! Listing and reading an allocation's files. No symlink is followed, and secrets are not shown.

use std::{
    io::{self, SeekFrom},
    time::Duration,
};

use drover_jobspec::runtime::AllocId;
use drover_proto::agent::{Failure, FileInfo, Files, ListFiles, ReadFile, answer_chunk::Body};
use rustix::fs::{AtFlags, OFlags, statat};
use tokio::{
    io::{AsyncReadExt, AsyncSeekExt},
    task::spawn_blocking,
};

use super::{
    answers::{Reply, failure, not_found, refused},
    wire,
};
use crate::{
    engine::Remote,
    host::{
        folder::Folder,
        is_absent,
        layout::{SECRETS, SHARED},
    },
    workload::steps,
};

const CHUNK_BYTES: u64 = 64 << 10;
const MAX_LISTED: usize = 10_000;
const FOLLOW_PAUSE: Duration = Duration::from_millis(200);

pub(super) async fn list(request: ListFiles, remote: &Remote) -> Result<Files, Failure> {
    let (folder, name) = locate(&request.alloc_id, &request.path, remote)?;
    let list = move || match folder.child(&name) {
        Ok(inner) if !request.itself => {
            let mut names = inner.names()?;
            names.sort_unstable();
            Ok(names
                .iter()
                .take(MAX_LISTED)
                .filter_map(|name| describe(&inner, name.to_str().ok()?).ok())
                .collect())
        }
        _ => describe(&folder, &name).map(|file| vec![file]),
    };
    Ok(Files { files: spawn_blocking(list).await.map_err(failure)?.map_err(explain(&request.path))? })
}

pub(super) async fn send(request: ReadFile, remote: &Remote, reply: &Reply) -> Result<(), Failure> {
    let (folder, name) = locate(&request.alloc_id, &request.path, remote)?;
    let mut file =
        tokio::fs::File::from_std(folder.file(&name, OFlags::RDONLY).map_err(explain(&request.path))?);
    let length = file.metadata().await.map_err(failure)?.len();
    let offset = request.offset.min(length);
    file.seek(SeekFrom::Start(if request.from_end { length - offset } else { offset }))
        .await
        .map_err(failure)?;
    reply.send(None).await.map_err(failure)?;
    let mut left = request.limit.unwrap_or(u64::MAX);
    while left > 0 {
        let mut chunk = Vec::new();
        left -=
            (&mut file).take(left.min(CHUNK_BYTES)).read_to_end(&mut chunk).await.map_err(failure)? as u64;
        if !chunk.is_empty() {
            reply.send(Some(Body::Data(chunk.into()))).await.map_err(failure)?;
        } else if request.follow && describe(&folder, &name).is_ok() {
            tokio::time::sleep(FOLLOW_PAUSE).await;
        } else {
            break;
        }
    }
    Ok(())
}

/// A path's folder, and its name in that.
fn locate(id: &[u8], path: &str, remote: &Remote) -> Result<(Folder, String), Failure> {
    let id: AllocId = wire::id(id).map_err(failure)?;
    let mut steps =
        steps(path).ok_or_else(|| refused(format!("{path:?} leads out of the allocation's folder")))?;
    if matches!(steps.as_slice(), [task, folder, _, ..] if task != SHARED && folder == SECRETS) {
        return Err(refused("a task's secrets can't be read this way"));
    }
    let name = steps.pop().unwrap_or_else(|| ".".to_owned());
    let folder = Folder::open(&remote.node.layout.alloc_dir(id)).and_then(|top| top.descend(&steps));
    Ok((folder.map_err(explain(path))?, name))
}

fn describe(folder: &Folder, name: &str) -> io::Result<FileInfo> {
    let found = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
    let modified_nanos = found.st_mtime.saturating_mul(1_000_000_000);
    Ok(FileInfo {
        name: name.to_owned(),
        mode: found.st_mode,
        size: found.st_size.cast_unsigned(),
        modified_nanos,
    })
}

fn explain(path: &str) -> impl FnOnce(io::Error) -> Failure {
    move |error| match error.raw_os_error() {
        _ if is_absent(&error) => not_found(format!("the allocation has no file {path:?}")),
        Some(libc::ELOOP) => refused(format!("{path:?} is a symlink, and those are not followed")),
        Some(_) => failure(error),
        None => refused(error),
    }
}
