//! Gets a request to the leader, whichever server that is or becomes.

use std::{error::Error, iter, mem, time::Duration};

use drover_proto::peer::Recipient;
use tokio::time::timeout;
use tonic::{Code, ConnectError, Status};

use super::{Cluster, Leader};
use crate::rpc::{Lane, ServersClient};

/// The wait before a leader that has just failed a request is tried again. A new leader cuts it short.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

pub(super) enum Route {
    Here,
    There(ServersClient, Option<Recipient>),
}

/// How a request to the leader failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Miss {
    NothingDone,
    /// It may have reached the log.
    Unknown,
}

impl From<Status> for Miss {
    fn from(status: Status) -> Self {
        let mut causes = iter::successors(status.source(), |&cause| cause.source());
        match status.code() == Code::FailedPrecondition || causes.any(|cause| cause.is::<ConnectError>()) {
            true => Self::NothingDone,
            false => Self::Unknown,
        }
    }
}

impl From<Miss> for Status {
    fn from(miss: Miss) -> Self {
        match miss {
            Miss::NothingDone => Self::failed_precondition("this server does not lead"),
            Miss::Unknown => Self::unavailable("this server lost its leadership"),
        }
    }
}

impl Cluster {
    /// Repeats `attempt` until it succeeds or patience runs out. It must be safe to repeat and to cancel.
    pub(super) async fn at_leader<T, F>(&self, attempt: impl Fn(Route) -> F) -> Result<T, Miss>
    where
        F: Future<Output = Result<T, Miss>>,
    {
        let mut leaders = self.leaders();
        let mut worst = Miss::NothingDone;
        let attempts = async {
            loop {
                let route = leaders.borrow_and_update().as_ref().and_then(|leader| self.route(leader));
                let Some(route) = route else {
                    leaders.changed().await.ok();
                    continue;
                };
                // An attempt that is cut short leaves its fate unknown.
                let earlier = mem::replace(&mut worst, Miss::Unknown);
                tokio::select! {
                    biased;
                    outcome = attempt(route) => match outcome {
                        Ok(value) => return value,
                        Err(miss) => worst = earlier.max(miss),
                    },
                    _ = leaders.changed() => continue,
                }
                timeout(RETRY_PAUSE, leaders.changed()).await.ok();
            }
        };
        timeout(self.timing().patience, attempts).await.map_err(|_| worst)
    }

    fn route(&self, leader: &Leader) -> Option<Route> {
        if leader.id == self.id() {
            return Some(Route::Here);
        }
        let client = self.replica().dialer.link(&leader.address).servers(Lane::Requests).ok()?;
        Some(Route::There(client, self.replica().identity.recipient(leader.id)))
    }
}
