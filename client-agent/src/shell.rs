//! One more command in a task that is running, for an operator, a check or a template's change script.

use std::{io, os::fd::OwnedFd, process::Stdio, time::Duration};

use bytes::{Bytes, BytesMut};
use drover_jobspec::runtime::AllocId;
use rustix::{
    pty::{self, OpenptFlags},
    termios::{Winsize, tcsetwinsize},
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::unix::pipe,
    sync::mpsc,
};
use tokio_util::sync::CancellationToken;

use crate::{
    docker,
    drivers::program,
    engine::{Absent, Remote},
    errand::Errand,
    host::{Whereabouts, layout::MARK},
    prepare::Preparation,
    reconciler::Refusal,
    supervisor::{Program, enter::Entry},
};

/// How long output is waited for once the command has exited. What it left running may hold the stream open.
const LINGER: Duration = Duration::from_millis(50);

pub(crate) struct Session {
    pub command: Vec<String>,
    pub tty: bool,
    pub input: mpsc::Receiver<Input>,
    pub output: mpsc::Sender<Output>,
}

pub(crate) enum Input {
    Data(Bytes),
    Close,
    Resize { rows: u16, columns: u16 },
}

pub(crate) enum Output {
    Stdout(Bytes),
    Stderr(Bytes),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Absent(#[from] Absent),
    #[error("{}", .0.cause)]
    Refused(Refusal),
    #[error(transparent)]
    Docker(#[from] docker::Error),
    #[error("can't run the command: {0}")]
    Io(#[from] io::Error),
}

impl Session {
    /// With no input, and nobody to read the output.
    pub(crate) fn unattended(command: Vec<String>) -> Self {
        let (typist, input) = mpsc::channel(1);
        let _ = typist.try_send(Input::Close);
        Self { command, tty: false, input, output: mpsc::channel(1).0 }
    }
}

/// Returns the command's exit code.
pub(crate) async fn run(remote: &Remote, id: AllocId, task: &str, session: Session) -> Result<i32, Error> {
    let name = task.to_owned();
    let (workload, whereabouts) = remote.with(move |engine| engine.reach(id, &name)).await?;
    let (main, cgroup) = match (whereabouts, &remote.node.docker) {
        (Whereabouts::Container(id), Some(docker)) => return Ok(docker.execute(&id, session).await?),
        (Whereabouts::Container(_), None) => return Err(Absent::NotRunning(task.to_owned()).into()),
        (Whereabouts::Process { main, cgroup }, _) => (main, cgroup),
    };
    let (task_dir, preparation) = (workload.task_dir(), Preparation { workload, remote: remote.clone() });
    let variables = preparation.rendered_variables().await.unwrap_or_default();
    let mut words = session.command.iter().cloned();
    let of_task = program::of(&preparation.workload, &variables).map_err(Error::Refused)?;
    let mut program = Program { command: words.next().unwrap_or_default(), args: words.collect(), ..of_task };
    program.env.insert(MARK.to_owned(), remote.node.layout.mark(id, task));
    if session.tty {
        program.env.entry("TERM".to_owned()).or_insert_with(|| "xterm".to_owned());
    }
    Ok(enter(Errand::Enter(Box::new(Entry { main, cgroup, task_dir, program, tty: session.tty })), session)
        .await?)
}

async fn enter(errand: Errand, Session { tty, input, output, .. }: Session) -> io::Result<i32> {
    let terminal = tty.then(terminal).transpose()?;
    let stream =
        || terminal.as_ref().map_or(Ok(Stdio::piped()), |(_, its_end)| its_end.try_clone().map(Stdio::from));
    let (mut running, stdin) = errand.start(stream()?, stream()?).await?;
    let terminal = terminal.map(|(our_end, _)| our_end);
    let (keys, screen): (Box<dyn AsyncWrite + Send + Unpin>, _) = match &terminal {
        None => (Box::new(stdin), None),
        Some(end) => (
            Box::new(pipe::Sender::from_owned_fd_unchecked(end.try_clone()?)?),
            Some(pipe::Receiver::from_owned_fd_unchecked(end.try_clone()?)?),
        ),
    };
    let (stdout, stderr, exited) =
        (running.0.stdout.take(), running.0.stderr.take(), CancellationToken::new());
    let wait = async {
        let _then = exited.drop_guard_ref();
        running.0.wait().await
    };
    let all = async {
        tokio::join!(
            wait,
            show(screen, Output::Stdout, &output, &exited),
            show(stdout, Output::Stdout, &output, &exited),
            show(stderr, Output::Stderr, &output, &exited)
        )
        .0
    };
    tokio::select! {
        status = all => Ok(status?.code().unwrap_or(128 + libc::SIGKILL)),
        never = feed(input, keys, terminal) => match never {},
    }
}

/// Our end, and the command's.
fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = pty::openpt(flags)?;
    pty::unlockpt(&ours)?;
    rustix::io::ioctl_fionbio(&ours, true)?;
    let its = pty::ioctl_tiocgptpeer(&ours, flags)?;
    Ok((ours, its))
}

async fn feed(
    mut input: mpsc::Receiver<Input>,
    mut keys: Box<dyn AsyncWrite + Send + Unpin>,
    terminal: Option<OwnedFd>,
) -> std::convert::Infallible {
    const END_OF_FILE: &[u8] = &[4];
    while let Some(piece) = input.recv().await {
        // A command that has stopped reading is no reason to stop showing its output.
        match (piece, &terminal) {
            (Input::Data(data), _) => drop(keys.write_all(&data).await),
            (Input::Close, Some(_)) => drop(keys.write_all(END_OF_FILE).await),
            (Input::Close, None) => keys = Box::new(tokio::io::sink()),
            (Input::Resize { rows, columns }, Some(end)) => {
                let _ =
                    tcsetwinsize(end, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 });
            }
            (Input::Resize { .. }, None) => {}
        }
    }
    std::future::pending().await
}

async fn show(
    stream: Option<impl AsyncRead + Unpin>,
    wrap: fn(Bytes) -> Output,
    output: &mpsc::Sender<Output>,
    exited: &CancellationToken,
) {
    let Some(mut stream) = stream else { return };
    loop {
        let mut chunk = BytesMut::with_capacity(16 << 10);
        let quiet = async {
            exited.cancelled().await;
            tokio::time::sleep(LINGER).await;
        };
        tokio::select! {
            biased;
            read = stream.read_buf(&mut chunk) => if !matches!(read, Ok(1..)) { return },
            () = quiet => return,
        }
        let _ = output.send(wrap(chunk.freeze())).await;
    }
}
