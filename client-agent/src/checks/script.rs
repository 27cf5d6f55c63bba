//! A `script` check: a command inside a running task.

use drover_jobspec::runtime::{AllocId, CheckState};
use tokio::sync::mpsc;

use super::{MAX_OUTPUT_BYTES, Sign};
use crate::{
    engine::Remote,
    shell::{self, Output, Session},
};

pub(super) struct Script {
    pub id: AllocId,
    pub task: String,
    /// As it is written.
    pub command: Vec<String>,
}

impl Script {
    pub(super) async fn probe(self, remote: &Remote) -> Result<Sign, String> {
        let Self { id, task, command } = self;
        let name = task.clone();
        let (workload, _) =
            remote.with(move |engine| engine.reach(id, &name)).await.map_err(|it| it.to_string())?;
        let environment = workload.environment(&Default::default());
        let command = command.iter().map(|word| environment.interpolate(word)).collect();
        let (output, mut pieces) = mpsc::channel(1);
        let collect = async {
            let mut said = Vec::new();
            while let Some(Output::Stdout(piece) | Output::Stderr(piece)) = pieces.recv().await {
                said.extend(piece.iter().take(MAX_OUTPUT_BYTES - said.len()));
            }
            String::from_utf8_lossy(&said).into_owned()
        };
        let session = Session { output, ..Session::unattended(command) };
        let (code, output) = tokio::join!(shell::run(remote, id, &task, session), collect);
        let state = match code.map_err(|error| error.to_string())? {
            0 => CheckState::Passing,
            1 => CheckState::Warning,
            _ => CheckState::Critical,
        };
        Ok(Sign { state, code: 0, output })
    }
}
