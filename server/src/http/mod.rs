//! Nomad's `/v1` API.
//!
//! A request passes the `layers`, is taken apart by `params` and `body`, and reaches one of the
//! `routes`. A write becomes one command; a `read` waits for a state, and a `view` turns that
//! state's records into Nomad's shapes.

mod body;
mod error;
mod filter;
mod layers;
mod listener;
mod page;
mod params;
mod read;
mod reply;
mod routes;
#[cfg(test)]
mod tests;
mod unsupported;
mod view;
mod workers;

use std::{io, sync::Arc, time::Duration};

use drover_jobspec::runtime::Index;
use drover_state::State;
use tokio::{net::TcpListener, time::timeout};
use tokio_util::sync::CancellationToken;

use self::{error::ApiError, workers::Workers};
use crate::cluster::Cluster;

/// What every route shares.
type Api = Arc<Shared>;

struct Shared {
    cluster: Cluster,
    /// Read job files.
    parsers: Workers,
    /// Write out answers that grow with the cluster.
    writers: Workers,
    stop: CancellationToken,
}

/// Serves until `stop` is cancelled and every connection has closed.
pub(crate) async fn serve(
    listener: TcpListener,
    cluster: Cluster,
    stop: CancellationToken,
) -> io::Result<()> {
    let api = Shared { cluster, parsers: Workers::new(2), writers: Workers::new(4), stop: stop.clone() };
    let connections = layers::connection_limit();
    let routes = layers::for_reads(routes::reads(), connections)
        .merge(layers::for_writes(routes::writes()))
        .fallback(unsupported::route)
        .method_not_allowed_fallback(unsupported::method)
        .with_state(Arc::new(api));
    listener::run(listener, layers::for_all(routes), connections, stop).await;
    Ok(())
}

impl Shared {
    /// A state that includes the write committed at `index`, which a follower may yet have to apply.
    async fn state_with(&self, index: Index) -> Result<State, ApiError> {
        const CATCH_UP_LIMIT: Duration = Duration::from_secs(5);
        let applied = self.cluster.state_after(Index(index.0.saturating_sub(1)));
        timeout(CATCH_UP_LIMIT, applied).await.map_err(|_| {
            ApiError::unavailable(
                "the request took effect, but this server lags too far to say more: ask another",
            )
        })
    }
}
