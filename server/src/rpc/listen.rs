//! The one place that takes gRPC connections.

use std::{convert::Infallible, io, time::Duration};

use drover_proto::{
    agent::agents_server::AgentsServer,
    peer::{consensus_server::ConsensusServer, servers_server::ServersServer},
};
use futures_util::{Stream, stream};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tower::{ServiceBuilder, layer::layer_fn};
use tower_http::trace::{DefaultOnFailure, TraceLayer};
use tracing::Level;

use super::{
    CONNECTION_WINDOW, MAX_PEER_MESSAGE_BYTES, STREAM_WINDOW, agents::AgentsService, deadline::Deadline,
    reports::Reports,
};
use crate::cluster::Cluster;

/// Enough for a follower that forwards on behalf of thousands of agents.
const CALLS_PER_CONNECTION: u32 = 8192;
const KEEPALIVE: Duration = Duration::from_secs(10);
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

pub(crate) async fn serve(
    listener: TcpListener,
    cluster: Cluster,
    stop: CancellationToken,
) -> io::Result<()> {
    let (reports, committer) = Reports::new(cluster.clone());
    let patience = cluster.timing().patience;
    let layers = ServiceBuilder::new()
        // Outermost, so that it sees what the deadline cuts short. A refused call is routine here.
        .layer(TraceLayer::new_for_grpc().on_failure(DefaultOnFailure::new().level(Level::DEBUG)))
        .layer(layer_fn(move |inner| Deadline::new(inner, patience)));
    let serving = tonic::transport::Server::builder()
        .max_concurrent_streams(CALLS_PER_CONNECTION)
        .concurrency_limit_per_connection(CALLS_PER_CONNECTION as usize)
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_keepalive_timeout(Some(KEEPALIVE))
        // A server that wakes from a pause finds many calls that their makers have given up on.
        .http2_max_pending_accept_reset_streams(Some(1024))
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .layer(layers)
        .add_service(ConsensusServer::new(cluster.clone()).max_decoding_message_size(MAX_PEER_MESSAGE_BYTES))
        .add_service(ServersServer::new(cluster.clone()).max_decoding_message_size(MAX_PEER_MESSAGE_BYTES))
        .add_service(AgentsServer::new(AgentsService {
            cluster: cluster.clone(),
            reports,
            stop: stop.clone(),
        }))
        .serve_with_incoming_shutdown(connections(listener), async {
            stop.cancelled().await;
            cluster.switchboard().close();
        });
    tokio::select! {
        served = serving => served.map_err(io::Error::other),
        never = committer.run() => match never {},
    }
}

fn connections(listener: TcpListener) -> impl Stream<Item = Result<TcpStream, Infallible>> {
    stream::unfold(listener, |listener| async {
        loop {
            match listener.accept().await {
                // A socket that refuses the option has already been closed.
                Ok((socket, _)) if socket.set_nodelay(true).is_ok() => return Some((Ok(socket), listener)),
                Ok(_) => {}
                // Most likely out of file descriptors, which a busy loop would not free.
                Err(error) => {
                    tracing::warn!("can't accept a gRPC connection: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    })
}
