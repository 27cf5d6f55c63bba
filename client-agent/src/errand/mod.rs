//! Work on a job's own data, in a process of its own.
//!
//! A download can hang and a template can loop or eat memory. A process can be limited and killed at any
//! moment, which a thread can't. The agent re-executes its binary as `drover run-errand`, and sends the errand
//! down its standard input. One that has an answer ends as soon as that closes, and so with the agent.

mod fetch;
mod git;
mod render;
mod sink;
mod unpack;

use std::{
    env,
    ffi::OsStr,
    fs::File,
    io::{self, Read, Write},
    os::fd::AsFd,
    path::PathBuf,
    process::{self, Stdio},
};

use drover_proto::record;
pub(crate) use fetch::{Fetch, Shape};
pub(crate) use render::{Render, Rendering, Sheet, Source};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, kill_current_process_group, kill_process_group, setrlimit, setsid,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStdin, Command},
};

use crate::{
    reconciler::Refusal,
    supervisor::{self, Furnishing, enter::Entry},
};

const COMMAND: &str = "run-errand";
const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MEMORY_BYTES: u64 = 512 << 20;
/// All that an errand gets of the agent's environment.
const INHERITED: &str =
    "PATH SSL_CERT_FILE SSL_CERT_DIR HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Errand {
    /// Make a task's folders.
    Furnish(Place, Furnishing),
    Fetch(Place, Box<Fetch>),
    /// Answered with a [`Rendering`].
    Render(Place, Render),
    /// It has no answer: the process lends its standard streams to the command, and exits as that does.
    Enter(Box<Entry>),
}

/// The task that an errand is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Place {
    pub alloc_dir: PathBuf,
    pub task: String,
    /// Who is to own what is written, if not the agent's user.
    pub user: Option<String>,
}

/// Dropping it kills the process, and whatever that has started.
pub(crate) struct Running(pub Child);

impl Errand {
    pub(crate) async fn run<T: DeserializeOwned>(self) -> Result<T, Refusal> {
        let exchange = async {
            let (mut running, _lifeline) = self.start(Stdio::piped(), Stdio::null()).await?;
            let mut answer = Vec::new();
            running
                .0
                .stdout
                .take()
                .ok_or(io::ErrorKind::BrokenPipe)?
                .take(MAX_MESSAGE_BYTES)
                .read_to_end(&mut answer)
                .await?;
            let status = running.0.wait().await?;
            let cut_short =
                |_| io::Error::other(format!("it took too much time or memory, or was killed ({status})"));
            record::decode(&answer).map_err(cut_short)
        };
        exchange.await.unwrap_or_else(|error| Err(Refusal::passing(error.to_string())))
    }

    pub(crate) async fn start(&self, stdout: Stdio, stderr: Stdio) -> io::Result<(Running, ChildStdin)> {
        let message = record::encode(self).map_err(io::Error::other)?;
        let inherited = INHERITED.split(' ').filter_map(|name| Some((name, env::var_os(name)?)));
        let mut running = Running(
            Command::new("/proc/self/exe")
                .arg0("drover")
                .arg(COMMAND)
                .env_clear()
                .envs(inherited)
                .stdin(Stdio::piped())
                .stdout(stdout)
                .stderr(stderr)
                .kill_on_drop(true)
                .spawn()?,
        );
        let mut stdin = running.0.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        stdin.write_u64_le(message.len() as u64).await?;
        stdin.write_all(&message).await?;
        Ok((running, stdin))
    }

    /// Reads no further than its own end, since what follows is a command's input.
    fn receive() -> io::Result<Self> {
        let mut stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let (mut length, mut message) = ([0; 8], Vec::new());
        stdin.read_exact(&mut length)?;
        stdin.take(u64::from_le_bytes(length).min(MAX_MESSAGE_BYTES)).read_to_end(&mut message)?;
        record::decode(&message).map_err(io::Error::other)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // It has an id only until it is reaped, so this can be no other's group.
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

pub(crate) fn main_if_asked() {
    if env::args_os().nth(1).as_deref() != Some(OsStr::new(COMMAND)) {
        return;
    }
    let done = Errand::receive().and_then(|errand| match errand {
        Errand::Furnish(place, furnishing) => answer(|| furnish(&place, &furnishing)),
        Errand::Fetch(place, fetch) => answer(|| fetch.run(&place)),
        Errand::Render(place, render) => answer(|| render.run(&place)),
        Errand::Enter(entry) => entry.run(),
    });
    process::exit(done.is_err().into())
}

fn answer<T: Serialize>(work: impl FnOnce() -> Result<T, Refusal>) -> io::Result<()> {
    setsid()?;
    limit(Resource::Data, MEMORY_BYTES);
    limit(Resource::Core, 0);
    std::thread::Builder::new().spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        kill_current_process_group(Signal::KILL)
    })?;
    io::stdout().write_all(&record::encode(&work()).map_err(io::Error::other)?)?;
    io::stdout().flush()?;
    // Whatever it started goes with it.
    Ok(kill_current_process_group(Signal::KILL)?)
}

fn limit(resource: Resource, most: u64) {
    // It fails only where the limit is lower already.
    let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
}

fn furnish(place: &Place, furnishing: &Furnishing) -> Result<(), Refusal> {
    let account = place.user.as_deref().map(supervisor::account).transpose()?;
    let made = furnishing.apply(&place.alloc_dir, &place.task, account.as_ref());
    made.map(drop).map_err(|error| Refusal::passing(error.to_string()))
}
