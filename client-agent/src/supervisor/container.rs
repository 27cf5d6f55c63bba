//! Supervises a container: starts it, copies its output to the logs, and removes it when it has exited.
//!
//! The Engine's client is async, so this kind of supervisor has a runtime, on its one thread.

use std::{io, time::Duration};

use bollard::container::LogOutput;
use drover_jobspec::runtime::Exit;
use futures_util::StreamExt;

use super::{
    Container, Launch, LogFiles,
    logs::Rotator,
    status::{Journal, Stage},
};
use crate::{
    docker::{Docker, Output},
    host::{
        folder::Folder,
        layout::{LOGS, SHARED},
    },
    reconciler::Refusal,
};

/// How often a daemon that has gone is looked for. Its containers may be running still.
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

pub(super) fn supervise(launch: &Launch, container: &Container, mut journal: Journal) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let docker = Docker::new(container.socket.clone());
    let stage = match runtime.block_on(start(launch, container, &docker, &mut journal)) {
        Err(cause) => Stage::Refused(Refusal::passing(cause)),
        Ok((logs, output)) => {
            let _ = journal.note(Stage::Contained);
            super::end_handshake();
            Stage::Exited(runtime.block_on(follow(&docker, &container.id, logs, output)))
        }
    };
    let _ = journal.note(stage.clone());
    // A start that was answered with an error may have happened all the same. If this fails too, the
    // journal stays open, and the agent goes on trying.
    runtime.block_on(docker.remove(&container.id)).map_err(io::Error::other)?;
    journal.finish(stage)
}

/// For standard output and standard error, unless they are discarded.
type Logs = Option<[Rotator; 2]>;

async fn start(
    launch: &Launch,
    container: &Container,
    docker: &Docker,
    journal: &mut Journal,
) -> Result<(Logs, Output), String> {
    let open = |limits| {
        let folder = Folder::open(&launch.alloc_dir)?.child(SHARED)?.child(LOGS)?;
        let stream = |stderr| Rotator::open(LogFiles::new(folder.try_clone()?, &launch.task, stderr), limits);
        Ok([stream(false)?, stream(true)?])
    };
    let logs = container
        .logs
        .map(open)
        .transpose()
        .map_err(|error: io::Error| format!("can't open the task's log: {error}"))?;
    let started = async {
        // Before the start, so that no output is missed.
        let output = docker.attach(&container.id).await?;
        docker.start(&container.id).await?;
        // Without this it could run, and never be listed.
        docker.address_of(&container.id).await.map(|address| journal.address = address).map(|()| output)
    };
    Ok((logs, started.await.map_err(|error| format!("can't start the container: {error}"))?))
}

async fn follow(docker: &Docker, id: &str, mut logs: Logs, mut output: Output) -> Exit {
    loop {
        while let Some(Ok(piece)) = output.next().await {
            if let Some([stdout, stderr]) = &mut logs {
                let log = if matches!(piece, LogOutput::StdErr { .. }) { stderr } else { stdout };
                // On a full disk, losing output is better than blocking the task.
                let _ = log.write(piece.as_ref());
            }
        }
        output = loop {
            match docker.exit_of(id).await {
                Ok(Some(exit)) => return exit,
                // Attaching to one that has just exited would wait for its next start, so look once more.
                Ok(None)
                    if let Ok(output) = docker.attach(id).await
                        && matches!(docker.exit_of(id).await, Ok(None)) =>
                {
                    break output;
                }
                Ok(None) | Err(_) => tokio::time::sleep(RECONNECT_PAUSE).await,
            }
        };
    }
}
