//! A command's way into the log.

use bytes::Bytes;
use drover_proto::{peer::ProposeRequest, record};
use drover_state::{Command, Entry, Outcome, Receipt, RequestKey};
use openraft::errors::{ClientWriteError, RaftError};
use uuid::Uuid;

use super::{Cluster, Miss, Unavailable, WriteError, routing::Route};
use crate::{
    now,
    raft::{MAX_ENTRY_BYTES, Proposal},
};

impl Cluster {
    /// Commits `command` through the leader. Every retry carries the same key, so it takes effect once.
    pub(crate) async fn write(&self, command: Command) -> Result<Receipt, WriteError> {
        let (entry, bytes) = prepare(command)?;
        let (entry, bytes) = (&entry, &bytes);
        let outcome = self.at_leader(|route| async move {
            match route {
                Route::Here => self.propose(entry.clone()).await,
                Route::There(mut leader, recipient) => {
                    let response = leader.propose(ProposeRequest { recipient, entry: bytes.clone() }).await?;
                    record::decode(&response.into_inner().outcome).map_err(|_| Miss::Unknown)
                }
            }
        });
        Ok(outcome.await.map_err(unavailable)??)
    }

    /// Commits `command` only if this server leads. A leader's decisions must not outlive its office, so
    /// they are neither forwarded nor retried.
    pub(crate) async fn decree(&self, command: Command) -> Result<Receipt, WriteError> {
        let (entry, _) = prepare(command)?;
        Ok(self.propose(entry).await.map_err(unavailable)??)
    }

    /// Stamps `entry` with this server's clock and commits it, if this server leads.
    pub(crate) async fn propose(&self, entry: Entry) -> Result<Outcome, Miss> {
        let replica = self.replica();
        if !matches!(entry.command, Command::Found { .. }) {
            replica.feed.state_when(|state| state.cluster().is_some()).await;
        }
        let bytes = record::encode(&Entry { at: now(), ..entry }).map_err(|_| Miss::NothingDone)?;
        match replica.raft.client_write(Proposal(bytes.into())).await {
            Ok(response) => response.data.ok_or(Miss::Unknown),
            Err(RaftError::APIError(ClientWriteError::ForwardToLeader(_))) => Err(Miss::NothingDone),
            Err(_) => Err(Miss::Unknown),
        }
    }
}

/// The entry and its bytes. They are read back here, since an entry that can't be read would stop every
/// server that came to apply it.
fn prepare(command: Command) -> Result<(Entry, Bytes), WriteError> {
    let bytes = record::encode(&Entry { key: RequestKey(Uuid::new_v4()), at: now(), command })?;
    if bytes.len() > MAX_ENTRY_BYTES {
        return Err(WriteError::TooLarge { bytes: bytes.len() });
    }
    Ok((record::decode(&bytes)?, bytes.into()))
}

fn unavailable(miss: Miss) -> Unavailable {
    match miss {
        Miss::NothingDone => Unavailable::NoQuorum,
        Miss::Unknown => Unavailable::Unconfirmed,
    }
}
