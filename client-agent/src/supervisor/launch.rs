//! The one message from an agent to a supervisor.

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
    path::PathBuf,
};

use drover_proto::record;
use serde::{Deserialize, Serialize};

use super::{Confinement, Furnishing};
use crate::host::limits::Limits;

/// Far above what the kernel accepts as a command line and environment.
const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub run: u32,
    pub status_file: PathBuf,
    pub cgroup: Option<PathBuf>,
    pub alloc_dir: PathBuf,
    pub task: String,
    /// The agent's limit on open files before it raised its own.
    pub open_files: Option<u64>,
    pub runnable: Runnable,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Runnable {
    Program(Box<Program>),
    Container(Container),
}

/// One that has been created, and has yet to start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Container {
    pub socket: PathBuf,
    pub id: String,
    /// `None` discards the output.
    pub logs: Option<LogLimits>,
}

/// What the job asks to run, with its variables filled in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub user: Option<String>,
    pub work_dir: Option<PathBuf>,
    /// `None` discards the output.
    pub logs: Option<LogLimits>,
    pub furnishing: Furnishing,
    pub confinement: Confinement,
    pub limits: Option<Limits>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct LogLimits {
    pub files: u64,
    pub file_bytes: u64,
}

impl Launch {
    pub(crate) fn send(&self, mut pipe: impl Write) -> io::Result<()> {
        pipe.write_all(&record::encode(self).map_err(io::Error::other)?)
    }

    /// A message cut short by the agent's death does not decode, so it starts nothing.
    pub(super) fn receive(pipe: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        pipe.take(MAX_BYTES).read_to_end(&mut bytes)?;
        record::decode(&bytes).map_err(|error| io::Error::other(format!("bad launch message: {error}")))
    }
}
