//! One connection through the proxy, in either direction.

use std::{
    collections::BTreeMap,
    io,
    net::SocketAddr,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use rustix::net::sockopt;
use rustls::pki_types::ServerName;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy_bidirectional},
    net::TcpStream,
    runtime::Handle,
    time::{sleep, timeout},
};
use tokio_rustls::client::TlsStream;
use tokio_util::task::AbortOnDropHandle;

use super::{
    balancer::Balancer,
    papers::{Identity, Latest, Routes},
    tls::{CONNECTED, Tls},
};

/// For reaching one instance: the connection, the handshake, and its own connection to the service.
const ATTEMPT_LIMIT: Duration = Duration::from_secs(3);
/// How long a task's connection waits for there to be an instance that answers.
const PATIENCE: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// How soon a quiet connection is tested, in case its peer's host has gone.
const KEEPALIVE: Duration = Duration::from_secs(30);

pub(super) struct Relay {
    pub inlets: BTreeMap<String, SocketAddr>,
    pub tls: Latest<Identity, Tls>,
    pub routes: Latest<Routes, Routes>,
    /// It runs in the host's network, from which every node can be reached as the agent reaches it.
    pub outside: Handle,
}

pub(super) struct Upstream {
    /// Its place among the routes.
    pub position: usize,
    pub name: ServerName<'static>,
    pub balancer: Mutex<Balancer>,
}

impl Relay {
    /// From another proxy, to one of the allocation's services.
    pub(super) async fn inward(&self, stream: TcpStream) -> io::Result<()> {
        let greet = async {
            let mut peer = self.tls.get()?.callee.accept(tuned(stream)?).await?;
            let name = peer.get_ref().1.server_name().unwrap_or_default();
            let unknown = || io::Error::other(format!("a caller asked for {name:?}, which has no port here"));
            let address = self.inlets.get(name).ok_or_else(unknown)?;
            let deaf = |error| io::Error::other(format!("{name} does not answer on {address}: {error}"));
            let local = tuned(TcpStream::connect(address).await.map_err(deaf)?)?;
            peer.write_u8(CONNECTED).await?;
            peer.flush().await.map(|()| (local, peer))
        };
        let (local, peer) = timeout(ATTEMPT_LIMIT, greet).await??;
        carry(local, peer).await;
        Ok(())
    }

    /// From one of the allocation's tasks, to an upstream.
    pub(super) async fn outward(&self, stream: TcpStream, upstream: &Upstream) -> io::Result<()> {
        let (local, deadline) = (tuned(stream)?, Instant::now() + PATIENCE);
        let peer = loop {
            match self.call_any(upstream, deadline).await {
                Ok(peer) => break peer,
                Err(_) if Instant::now() < deadline => sleep(RETRY_PAUSE).await,
                Err(error) => {
                    return Err(io::Error::other(format!("can't reach {}: {error}", upstream.name.to_str())));
                }
            }
        };
        carry(local, peer).await;
        Ok(())
    }

    async fn call_any(&self, upstream: &Upstream, deadline: Instant) -> io::Result<TlsStream<TcpStream>> {
        let (tls, routes) = (self.tls.get()?, self.routes.get()?);
        let peers = routes.0.get(upstream.position).map_or(&[][..], Vec::as_slice);
        let mut order = upstream.balancer().order(peers, Instant::now());
        let mut failure = io::Error::other("it has no healthy instance with a `sidecar_service`");
        while let Some(peer) = order.pop_front().filter(|_| Instant::now() < deadline + ATTEMPT_LIMIT) {
            let error = match timeout(ATTEMPT_LIMIT, self.call(&tls, upstream, peer)).await {
                Ok(Ok(stream)) => return Ok(stream),
                Ok(Err(error)) => error,
                // Its node may have gone, with every instance on it.
                Err(silence) => {
                    upstream.balancer().note_silence(peer.ip(), Instant::now());
                    order.make_contiguous().sort_by_key(|other| other.ip() == peer.ip());
                    silence.into()
                }
            };
            upstream.balancer().note_failure(peer, Instant::now());
            failure = io::Error::other(format!("its proxy at {peer} did not connect: {error}"));
        }
        Err(failure)
    }

    async fn call(
        &self,
        tls: &Tls,
        upstream: &Upstream,
        peer: SocketAddr,
    ) -> io::Result<TlsStream<TcpStream>> {
        let connect = self.outside.spawn(async move { TcpStream::connect(peer).await?.into_std() });
        let stream = TcpStream::from_std(AbortOnDropHandle::new(connect).await??)?;
        let mut stream = tls.caller.connect(upstream.name.clone(), tuned(stream)?).await?;
        match stream.read_u8().await {
            Ok(CONNECTED) => Ok(stream),
            _ => Err(io::Error::other("the log of that allocation's proxy says why")),
        }
    }
}

impl Upstream {
    fn balancer(&self) -> MutexGuard<'_, Balancer> {
        self.balancer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn tuned(stream: TcpStream) -> io::Result<TcpStream> {
    stream.set_nodelay(true)?;
    sockopt::set_socket_keepalive(&stream, true)?;
    sockopt::set_tcp_keepidle(&stream, KEEPALIVE)?;
    sockopt::set_tcp_keepintvl(&stream, KEEPALIVE / 6)?;
    Ok(stream)
}

async fn carry(mut local: TcpStream, mut peer: impl AsyncRead + AsyncWrite + Unpin) {
    // A connection that broke must not look to the task like one that was closed.
    if copy_bidirectional(&mut local, &mut peer).await.is_err() {
        let _ = sockopt::set_socket_linger(&local, Some(Duration::ZERO));
    }
}
