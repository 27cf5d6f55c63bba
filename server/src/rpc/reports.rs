//! Commits agents' reports. Those that arrive while one entry is in flight share the next.

use std::convert::Infallible;

use drover_state::{Command, NodeReports};
use tokio::sync::{mpsc, oneshot};
use tonic::Status;

use crate::cluster::{Cluster, Unavailable};

const QUEUE: usize = 1024;
/// An entry takes no further node's reports once it has this much.
const ENTRY_BYTES: usize = 512 << 10;

struct Waiting {
    reports: NodeReports,
    bytes: usize,
    committed: oneshot::Sender<Result<(), Status>>,
}

pub(super) struct Reports(mpsc::Sender<Waiting>);

pub(super) struct Committer {
    cluster: Cluster,
    queue: mpsc::Receiver<Waiting>,
}

impl Reports {
    pub(super) fn new(cluster: Cluster) -> (Self, Committer) {
        let (sender, queue) = mpsc::channel(QUEUE);
        (Self(sender), Committer { cluster, queue })
    }

    pub(super) async fn commit(&self, reports: NodeReports, bytes: usize) -> Result<(), Status> {
        let (committed, outcome) = oneshot::channel();
        self.0.send(Waiting { reports, bytes, committed }).await.map_err(|_| Unavailable::NoQuorum)?;
        outcome.await.map_err(|_| Unavailable::Unconfirmed)?
    }
}

impl Committer {
    pub(super) async fn run(mut self) -> Infallible {
        while let Some(first) = self.queue.recv().await {
            let mut bytes = first.bytes;
            let mut batch = vec![first];
            while bytes < ENTRY_BYTES
                && let Ok(next) = self.queue.try_recv()
            {
                bytes += next.bytes;
                batch.push(next);
            }
            // An agent that has given up sends newer reports instead.
            batch.retain(|waiting| !waiting.committed.is_closed());
            let (reports, callers): (Vec<_>, Vec<_>) =
                batch.into_iter().map(|it| (it.reports, it.committed)).unzip();
            if !reports.is_empty() {
                let outcome =
                    self.cluster.write(Command::Report(reports)).await.map(drop).map_err(Status::from);
                callers.into_iter().for_each(|caller| drop(caller.send(outcome.clone())));
            }
        }
        std::future::pending().await
    }
}
