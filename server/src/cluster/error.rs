use drover_proto::record::RecordError;
use drover_state::Refusal;
use tonic::Status;

use crate::raft::MAX_ENTRY_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unavailable {
    #[error(
        "no leader: this server can't reach a quorum, so nothing was done. Check that most of the servers \
         are up and can reach each other"
    )]
    NoQuorum,
    #[error(
        "no leader confirmed the change: this server lost touch with a quorum, and the change may yet take \
         effect. Check that most of the servers are up, then look before you repeat it"
    )]
    Unconfirmed,
    #[error("this server is still catching up with the leader: try again, or ask another server")]
    Behind,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum WriteError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error("the change takes {bytes} bytes, and the limit is {MAX_ENTRY_BYTES}: make it smaller")]
    TooLarge { bytes: usize },
    #[error("the change can't be stored: {0}")]
    Unstorable(#[from] RecordError),
}

impl From<Unavailable> for Status {
    fn from(error: Unavailable) -> Self {
        Self::unavailable(error.to_string())
    }
}

impl From<WriteError> for Status {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Unavailable(error) => error.into(),
            other => Self::invalid_argument(other.to_string()),
        }
    }
}
