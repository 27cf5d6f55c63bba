//! One more command in a container that is running.

use std::time::Duration;

use bollard::{
    container::LogOutput,
    exec::{StartExecOptions, StartExecResults},
    models::ExecConfig,
    query_parameters::ResizeExecOptions,
};
use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;

use super::{Docker, Error, QUICK};
use crate::shell::{Input, Output, Session};

impl Docker {
    /// Returns its exit code. The Engine can't kill it, so if the session ends first, it only loses its input.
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
}
