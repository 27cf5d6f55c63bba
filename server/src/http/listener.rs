//! Accepts connections, and ends them when the server stops.

use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

/// How long a connection may go without sending a request.
const IDLE_LIMIT: Duration = Duration::from_secs(600);
/// How long requests under way may take to finish once the server is stopping.
const DRAIN_LIMIT: Duration = Duration::from_secs(1);
/// Accepting fails for as long as no file descriptor is free, so don't spin on it.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Returns once `stop` is cancelled and every connection has closed.
pub(super) async fn run(listener: TcpListener, routes: Router, most: usize, stop: CancellationToken) {
    let mut connections = JoinSet::new();
    loop {
        // Each arm is cancel-safe. Past the limit, callers wait in the kernel's backlog.
        tokio::select! {
            () = stop.cancelled() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < most => match accepted {
                Ok((stream, _)) => {
                    connections.spawn(converse(stream, routes.clone(), stop.child_token()));
                }
                Err(error) => {
                    tracing::warn!(%error, "can't accept an HTTP connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            },
        }
    }
    drop(listener);
    connections.join_all().await;
}

async fn converse(stream: TcpStream, routes: Router, stop: CancellationToken) {
    if let Err(error) = stream.set_nodelay(true) {
        tracing::debug!(%error, "can't turn off Nagle's algorithm");
    }
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_LIMIT)
        .title_case_headers(true)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes))
        .with_upgrades();
    tokio::pin!(connection);
    let outcome = match stop.run_until_cancelled(connection.as_mut()).await {
        Some(outcome) => outcome,
        None => {
            connection.as_mut().graceful_shutdown();
            timeout(DRAIN_LIMIT, connection).await.unwrap_or(Ok(()))
        }
    };
    if let Err(error) = outcome {
        tracing::debug!(%error, "an HTTP connection broke");
    }
}
