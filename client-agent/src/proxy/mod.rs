//! An allocation's proxy in the mesh: `drover run-proxy FOLDER`.
//!
//! It runs as a task, under a supervisor, so connections outlive the agent. The agent instructs it through
//! `papers`. Its main thread lives in the allocation's network. A second stays in the host's, only to open
//! connections to other proxies.

mod balancer;
pub(crate) mod papers;
mod relay;
#[cfg(test)]
mod tests;
mod tls;

use std::{
    convert::Infallible,
    env,
    ffi::OsStr,
    fs::File,
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr},
    os::fd::AsFd,
    path::{Path, PathBuf},
    process,
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use futures_util::future::select_all;
use rustix::{
    process::{Gid, Resource, Rlimit, Uid, getrlimit, setrlimit},
    thread::{LinkNameSpaceType, move_into_link_name_space},
};
use rustls::pki_types::ServerName;
use tokio::{
    net::TcpListener,
    runtime::{self, Handle, Runtime},
    signal::unix::{SignalKind, signal},
    sync::Semaphore,
    time::{sleep, timeout},
};

use self::{
    balancer::Balancer,
    papers::{Latest, Plan},
    relay::{Relay, Upstream},
    tls::Tls,
};

pub(crate) const COMMAND: &str = "run-proxy";
/// For each listener, so that callers from outside can't crowd out the allocation's own.
const MAX_CONNECTIONS: u32 = 8192;
/// The tasks have gone by the time that it is stopped, so this is only for the last bytes that they sent.
const DRAIN: Duration = Duration::from_millis(500);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const NOBODY: u32 = 65_534;

pub(crate) fn main_if_asked() {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().as_deref() == Some(OsStr::new(COMMAND)) {
        let outcome = run(&arguments.next().map(PathBuf::from).unwrap_or_default());
        process::exit(outcome.inspect_err(log).is_err().into());
    }
}

fn run(folder: &Path) -> io::Result<()> {
    let plan: Plan = papers::read(folder).ok_or_else(|| io::Error::other("the proxy has no plan"))?;
    rustix::thread::set_name(c"drover-proxy")?;
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
    let outside = stay_outside()?;
    move_into_link_name_space(File::open(&plan.namespace)?.as_fd(), Some(LinkNameSpaceType::Network))?;
    runtime()?.block_on(async {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let proxy = Proxy::bind(folder, plan, outside).await?;
        File::create(folder.join(papers::READY))?;
        give_up_root()?;
        tokio::select! {
            never = proxy.serve() => match never {},
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        let _ = timeout(DRAIN, proxy.until_idle()).await;
        Ok(())
    })
}

struct Proxy {
    relay: Arc<Relay>,
    gates: Vec<Gate>,
}

struct Gate {
    listener: TcpListener,
    /// `None` for the one at which other proxies call.
    upstream: Option<Arc<Upstream>>,
    room: Arc<Semaphore>,
}

impl Proxy {
    async fn bind(
        folder: &Path,
        Plan { port, inlets, outlets, .. }: Plan,
        outside: Handle,
    ) -> io::Result<Self> {
        let mut gates = vec![Gate::bind((Ipv4Addr::UNSPECIFIED, port).into(), None).await?];
        for (position, outlet) in outlets.into_iter().enumerate() {
            let name = ServerName::try_from(outlet.name).map_err(io::Error::other)?;
            let balancer = Mutex::new(Balancer::new(rand::random::<u16>().into()));
            gates.push(Gate::bind(outlet.address, Some(Upstream { position, name, balancer })).await?);
        }
        let (tls, routes) = (Latest::new(folder, Tls::new)?, Latest::new(folder, Ok)?);
        Ok(Self { relay: Arc::new(Relay { inlets, tls, routes, outside }), gates })
    }

    async fn serve(&self) -> Infallible {
        select_all(self.gates.iter().map(|gate| Box::pin(gate.serve(&self.relay)))).await.0
    }

    async fn until_idle(self) {
        for room in self.gates.into_iter().map(|gate| gate.room).collect::<Vec<_>>() {
            let _ = room.acquire_many(MAX_CONNECTIONS).await;
        }
    }
}

impl Gate {
    async fn bind(address: SocketAddr, upstream: Option<Upstream>) -> io::Result<Self> {
        let taken = |error| io::Error::other(format!("can't listen on {address}: {error}"));
        let listener = TcpListener::bind(address).await.map_err(taken)?;
        Ok(Self {
            listener,
            upstream: upstream.map(Arc::new),
            room: Arc::new(Semaphore::new(MAX_CONNECTIONS as usize)),
        })
    }

    async fn serve(&self, relay: &Arc<Relay>) -> Infallible {
        loop {
            let place = Arc::clone(&self.room).acquire_owned().await;
            let Ok((stream, _)) = self.listener.accept().await.inspect_err(log) else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let (relay, upstream) = (Arc::clone(relay), self.upstream.clone());
            tokio::spawn(async move {
                let _place = place;
                let outcome = match upstream {
                    Some(upstream) => relay.outward(stream, &upstream).await,
                    None => relay.inward(stream).await,
                };
                outcome.inspect_err(log).ok();
            });
        }
    }
}

/// A runtime on a thread that keeps the network namespace that this one has now.
fn stay_outside() -> io::Result<Handle> {
    let (runtime, (report, reported)) = (runtime()?, mpsc::sync_channel(1));
    let handle = runtime.handle().clone();
    thread::Builder::new().spawn(move || {
        let _ = report.send(give_up_root());
        runtime.block_on(std::future::pending::<()>());
    })?;
    reported.recv().map_err(io::Error::other)?.map(|()| handle)
}

fn runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_all().build()
}

/// For this thread. Other users' processes can't look into one that has been root.
fn give_up_root() -> io::Result<()> {
    let (user, group) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
    rustix::thread::set_thread_groups(&[])?;
    rustix::thread::set_thread_res_gid(group, group, group)?;
    rustix::thread::set_thread_res_uid(user, user, user)?;
    Ok(rustix::thread::set_no_new_privs(true)?)
}

/// `eprintln!` would panic once the supervisor has gone.
fn log(error: &io::Error) {
    let _ = io::stderr().write_all(format!("{:.0} {error}\n", jiff::Timestamp::now()).as_bytes());
}
