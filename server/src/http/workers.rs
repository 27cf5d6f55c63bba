//! Keeps long computations off the threads that carry Raft's heartbeats.

use std::sync::Arc;

use tokio::{sync::Semaphore, task::spawn_blocking};

use super::error::ApiError;

/// Runs a few closures at a time. The limit on requests bounds how many wait.
pub(super) struct Workers(Arc<Semaphore>);

impl Workers {
    pub(super) fn new(count: usize) -> Self {
        Self(Arc::new(Semaphore::new(count)))
    }

    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let turn = Arc::clone(&self.0).acquire_owned().await.map_err(ApiError::internal)?;
        // The work holds its turn, since it carries on even if the caller hangs up.
        let work = move || {
            let _turn = turn;
            work()
        };
        spawn_blocking(work).await.map_err(ApiError::internal)?
    }
}
