//! Runs the scheduler: one round at a time, each over whatever changed during the last.

use std::{io, sync::Arc, time::Duration};

use drover_scheduler::Agenda;
use drover_state::Changes;
use tokio::{
    sync::broadcast::{Receiver, error::RecvError},
    time::{sleep, timeout},
};

use super::PAUSE;
use crate::{cluster::Cluster, now, raft::blocking};

/// Deadlines are by the wall clock, which may be set while we sleep.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);

/// Returns only if the scheduler panics.
pub(super) async fn run(cluster: &Cluster) -> io::Result<()> {
    loop {
        follow_one_agenda(cluster).await?;
    }
}

/// Returns when the agenda can no longer be trusted to know what is dirty.
async fn follow_one_agenda(cluster: &Cluster) -> io::Result<()> {
    let feed = &cluster.replica().feed;
    let mut changes = feed.changes();
    let mut agenda = Agenda::new(&feed.state());
    loop {
        let state = feed.state();
        let command;
        // Nothing tells a large round from a small one beforehand, and the hop costs microseconds.
        (command, agenda) =
            blocking(move || Ok((agenda.round(&state, now(), rand::random()), agenda))).await?;

        let rest = match command {
            None => agenda.next_wake().map_or(Duration::MAX, |wake| wake.since(now()).min(LONGEST_SLEEP)),
            Some(command) => match cluster.decree(command).await {
                // The entry's own changes are waiting by now.
                Ok(_) => Duration::ZERO,
                Err(error) => {
                    tracing::warn!("can't commit the scheduler's plans: {error}");
                    sleep(PAUSE).await;
                    return Ok(());
                }
            },
        };
        if take_news(&mut changes, &mut agenda, rest).await.is_err() {
            return Ok(());
        }
    }
}

/// Notes the changes that are waiting or, if there are none, the first within `rest`. Fails if some were missed.
async fn take_news(
    changes: &mut Receiver<Arc<Changes>>,
    agenda: &mut Agenda,
    rest: Duration,
) -> Result<(), RecvError> {
    if changes.is_empty()
        && let Ok(first) = timeout(rest, changes.recv()).await
    {
        agenda.note(&*first?);
    }
    for _ in 0..changes.len() {
        agenda.note(&*changes.recv().await?);
    }
    Ok(())
}
