//! One more command in a container that is running.

use std::time::Duration;

use bollard::{
    container::LogOutput,
    exec::{StartExecOptions, StartExecResults},
    models::ExecConfig,
    query_parameters::ResizeExecOptions,
};
use futures_util::StreamExt;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;

use super::{Docker, Error, QUICK, is_inside};
use crate::shell::{Input, Output, Session};

impl Docker {
    /// Returns its exit code. If this is dropped first, the command is killed.
    pub(crate) async fn execute(&self, container: &str, session: Session) -> Result<i32, Error> {
        let (Session { command, tty, mut input, output }, client, yes) =
            (session, self.client()?, Some(true));
        let config = ExecConfig {
            cmd: Some(command),
            tty: Some(tty),
            attach_stdin: yes,
            attach_stdout: yes,
            attach_stderr: yes,
            ..Default::default()
        };
        let id = self.call(QUICK, client.create_exec(container, config)).await?.id;
        let abandoned = CancellationToken::new();
        let _guard = abandoned.drop_guard_ref();
        tokio::spawn(self.clone().end_if_left(container.to_owned(), id.clone(), abandoned.clone()));
        let options = StartExecOptions { detach: false, tty, output_capacity: None };
        let StartExecResults::Attached { output: mut printed, input: mut typed } =
            self.call(QUICK, client.start_exec(&id, Some(options))).await?
        else {
            return Err(Error::Refused("the daemon did not attach to the command".to_owned()));
        };
        let feed = async {
            while let Some(piece) = input.recv().await {
                // A command that has stopped reading is no reason to stop showing its output.
                match piece {
                    Input::Data(data) => drop(typed.write_all(&data).await),
                    Input::Close if tty => {}
                    Input::Close => drop(typed.shutdown().await),
                    Input::Resize { rows, columns } => {
                        let size = ResizeExecOptions { h: rows.into(), w: columns.into() };
                        drop(self.call(QUICK, client.resize_exec(&id, size)).await);
                    }
                }
            }
            std::future::pending().await
        };
        let show = async {
            while let Some(Ok(piece)) = printed.next().await {
                let piece = match piece {
                    LogOutput::StdErr { message } => Output::Stderr(message),
                    other => Output::Stdout(other.into_bytes()),
                };
                let _ = output.send(piece).await;
            }
        };
        tokio::select! {
            () = feed => {}
            () = show => {}
        }
        // Its output ends a little before it does.
        let exit = async {
            loop {
                let found = client.inspect_exec(&id).await?;
                if found.running != Some(true) {
                    return Ok(found.exit_code.and_then(|code| code.try_into().ok()).unwrap_or(-1));
                }
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        self.call(QUICK, exit).await
    }

    /// The Engine can't kill a command, so that takes an agent that is root in the daemon's PID namespace.
    async fn end_if_left(self, container: String, id: String, left: CancellationToken) -> Option<()> {
        left.cancelled().await;
        let found = self.call(QUICK, self.client().ok()?.inspect_exec(&id)).await.ok()?;
        let pid = Pid::from_raw(found.pid.filter(|_| found.running == Some(true))?.try_into().ok()?)?;
        // The runtime makes it the leader of a group.
        is_inside(pid.as_raw_pid().into(), &container).then(|| kill_process_group(pid, Signal::KILL).ok())?
    }
}
