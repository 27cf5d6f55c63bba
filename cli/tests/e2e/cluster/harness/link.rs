//! The network between an agent and a server.

use std::net::SocketAddr;

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    runtime::{Builder, Runtime},
    sync::watch,
};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Stalled,
    Cut,
}

pub(crate) struct Link {
    state: watch::Sender<State>,
    /// Dropping it closes every connection.
    _runtime: Runtime,
}

impl Link {
    pub(super) fn new(from: SocketAddr, to: SocketAddr) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_io().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind(from)).unwrap();
        let (state, seen) = watch::channel(State::Open);
        runtime.spawn(async move {
            while let Ok((agent, _)) = listener.accept().await {
                tokio::spawn(carry(agent, to, seen.clone()));
            }
        });
        Self { state, _runtime: runtime }
    }

    /// Nothing passes and nothing is lost: what is sent meanwhile arrives once the link is healed.
    pub(crate) fn stall(&self) {
        self.state.send_replace(State::Stalled);
    }

    /// Closes every connection, and every new one.
    pub(crate) fn cut(&self) {
        self.state.send_replace(State::Cut);
    }

    pub(crate) fn heal(&self) {
        self.state.send_replace(State::Open);
    }
}

async fn carry(mut agent: TcpStream, to: SocketAddr, mut state: watch::Receiver<State>) -> Option<()> {
    let mut server = TcpStream::connect(to).await.ok()?;
    agent.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
    // One future for the whole connection, so that a pause keeps what it has buffered.
    let mut copying = std::pin::pin!(copy_bidirectional(&mut agent, &mut server));
    loop {
        let now = *state.borrow_and_update();
        if now == State::Cut {
            return None;
        }
        tokio::select! {
            biased;
            changed = state.changed() => changed.ok()?,
            _ = &mut copying, if now == State::Open => return None,
        }
    }
}
