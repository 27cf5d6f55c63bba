//! What a long-lived process needs: a log, and a way to be told to end.

use std::io;

use futures_util::future::select_all;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{
    Registry,
    filter::Targets,
    fmt::{
        Layer,
        format::{DefaultFields, Format},
    },
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use crate::{outcome::Error, terminal};

pub(super) const ENDING_SIGNALS: [SignalKind; 2] = [SignalKind::terminate(), SignalKind::interrupt()];

/// From now on these signals cancel the token instead of ending the process.
pub(super) fn cancel_on(kinds: &[SignalKind]) -> Result<CancellationToken, Error> {
    let signals = kinds.iter().map(|kind| signal(*kind)).collect::<io::Result<Vec<_>>>();
    let mut signals = signals.map_err(Error::host("listen for signals"))?;
    let token = CancellationToken::new();
    let cancel = token.clone();
    tokio::spawn(async move {
        select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
        cancel.cancel();
    });
    Ok(token)
}

pub(super) fn log_to_stderr(level: LevelFilter) {
    tracing_subscriber::registry().with(lines()).with(only_ours(level)).init();
}

/// For a command that someone is watching.
pub(super) fn log_without_times(level: LevelFilter) {
    tracing_subscriber::registry().with(lines().without_time()).with(only_ours(level)).init();
}

fn lines() -> Layer<Registry, DefaultFields, Format, fn() -> io::Stderr> {
    tracing_subscriber::fmt::layer()
        .with_writer(io::stderr as fn() -> _)
        .with_ansi(terminal::takes_colour(&io::stderr()))
        .with_target(false)
        // It would report a closed standard error on standard error, and panic.
        .log_internal_errors(false)
}

/// Libraries speak of their own insides. Drover says what those mean for the cluster.
fn only_ours(level: LevelFilter) -> Targets {
    Targets::new().with_target("drover", level)
}
