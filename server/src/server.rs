//! Starts a server's parts, and stops them in order.

use std::{io, net::SocketAddr, path::PathBuf, time::Duration};

use drover_dns::Sockets;
use drover_storage::StorageError;
use tokio::{net::TcpListener, task::JoinSet, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    Config, ConfigError,
    cluster::Cluster,
    dns::Catalogue,
    leader,
    raft::{Replica, WriterThread},
    rpc,
};

/// How long a stopping server lets the requests in progress finish, on each of its two ports.
const DRAIN: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("can't listen on {address} for {purpose}: {cause}{}", listen_advice(cause))]
    Listen { purpose: &'static str, address: SocketAddr, cause: io::Error },
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error(
        "can't use the data in {}: {cause}. If the other servers have a quorum, empty the folder and start \
         again: this one will copy their data",
        folder.display()
    )]
    Data { folder: PathBuf, cause: String },
    #[error("the server can't go on: {0}")]
    Failed(String),
}

fn listen_advice(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::AddrInUse => ". Stop what listens there, or choose another port",
        io::ErrorKind::AddrNotAvailable => ". Choose an address of this host",
        _ => "",
    }
}

pub struct Server {
    http: Port,
    rpc: Port,
    dns: Option<Sockets>,
    cluster: Cluster,
    writer: WriterThread,
}

struct Port {
    listener: TcpListener,
    address: SocketAddr,
}

impl Port {
    async fn bind(purpose: &'static str, address: SocketAddr) -> Result<Self, ServerError> {
        let bound = async {
            let listener = TcpListener::bind(address).await?;
            Ok(Self { address: listener.local_addr()?, listener })
        };
        bound.await.map_err(|cause| ServerError::Listen { purpose, address, cause })
    }
}

impl Server {
    /// Takes the ports and opens the data folder. Connections wait until [`Self::run`].
    pub async fn start(mut config: Config) -> Result<Self, ServerError> {
        config.check()?;
        let http = Port::bind("the HTTP API", config.http).await?;
        let rpc = Port::bind("gRPC", config.rpc).await?;
        let bind = |address| {
            Sockets::bind(address, None).map_err(|cause| ServerError::Listen {
                purpose: "DNS",
                address,
                cause,
            })
        };
        let dns = config.dns.map(bind).transpose()?;
        (config.http, config.rpc) = (http.address, rpc.address);
        let (replica, writer) = Replica::start(&config).await?;
        Ok(Self { http, rpc, dns, cluster: Cluster::new(config, replica), writer })
    }

    pub fn http_addr(&self) -> SocketAddr {
        self.http.address
    }

    pub fn rpc_addr(&self) -> SocketAddr {
        self.rpc.address
    }

    #[cfg(test)]
    pub(crate) fn cluster(&self) -> Cluster {
        self.cluster.clone()
    }

    /// Serves until `stop` is cancelled, or until the disk fails. A leader hands over before it goes.
    pub async fn run(self, stop: CancellationToken) -> Result<(), ServerError> {
        let Self { http, rpc, dns, cluster, writer } = self;
        let me = cluster.me();
        tracing::info!(name = %me.name, id = %me.id, http = %http.address, rpc = %rpc.address, "server started");
        let stop = stop.child_token();
        let stop_rpc = CancellationToken::new();
        let _abandoned = (stop.clone().drop_guard(), stop_rpc.clone().drop_guard());

        let mut users = JoinSet::new();
        users.spawn(crate::http::serve(http.listener, cluster.clone(), stop.clone()));
        let mut peers = JoinSet::new();
        peers.spawn(rpc::serve(rpc.listener, cluster.clone(), stop_rpc.clone()));
        let mut chores = JoinSet::new();
        chores.spawn(cluster.clone().track_leader());
        chores.spawn(cluster.clone().take_seat());
        chores.spawn(leader::serve_terms(cluster.clone()));
        if let Some(sockets) = dns {
            let catalogue = Catalogue(cluster.clone());
            chores.spawn(async move { match sockets.serve(catalogue).await {} });
        }

        // Every arm only waits, so dropping the others loses nothing.
        let failure = tokio::select! {
            biased;
            () = stop.cancelled() => None,
            Some(ended) = users.join_next() => Some(format!("the HTTP API stopped: {}", why(ended))),
            Some(ended) = peers.join_next() => Some(format!("gRPC stopped: {}", why(ended))),
            cause = first_failure(&mut chores) => Some(cause),
        };

        stop.cancel();
        let (_, ()) = tokio::join!(timeout(DRAIN, users.join_next()), cluster.hand_over());
        stop_rpc.cancel();
        timeout(DRAIN, peers.join_next()).await.ok();
        tokio::join!(users.shutdown(), peers.shutdown(), chores.shutdown());
        cluster.replica().raft.shutdown().await.map_err(|error| ServerError::Failed(error.to_string()))?;
        writer.join().await.map_err(|error| ServerError::Failed(error.to_string()))?;
        failure.map_or(Ok(()), |cause| Err(ServerError::Failed(cause)))
    }
}

type Ended = Result<io::Result<()>, tokio::task::JoinError>;

async fn first_failure(chores: &mut JoinSet<io::Result<()>>) -> String {
    loop {
        match chores.join_next().await {
            Some(Ok(Ok(()))) => {}
            Some(ended) => return why(ended),
            None => return "its work has ended".to_owned(),
        }
    }
}

fn why(ended: Ended) -> String {
    match ended {
        Ok(Ok(())) => "it gave no reason".to_owned(),
        Ok(Err(error)) => error.to_string(),
        Err(error) => error.to_string(),
    }
}
