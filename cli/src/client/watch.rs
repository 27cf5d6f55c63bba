//! Waiting for change with blocking queries, and for a server that is away for a moment.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, stream};
use http::Method;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

use super::{ANSWER_TIMEOUT, Client, Indexed, RequestError, Route};

/// Short enough to notice a frozen server, long enough to cost nothing.
const WAIT: Duration = Duration::from_secs(10);

impl Client {
    /// Each new answer to `route` after the one at `index`.
    pub(crate) fn watch<T: DeserializeOwned>(
        &self,
        route: Route,
        index: u64,
    ) -> impl Stream<Item = Result<Indexed<T>, RequestError>> + use<'_, T> {
        stream::try_unfold((route, index), async |(route, index)| {
            let next = self.next_after(&route, index).await?;
            let index = next.index;
            Ok(Some((next, (route, index))))
        })
    }

    pub(crate) async fn next_after<T: DeserializeOwned>(
        &self,
        route: &Route,
        index: u64,
    ) -> Result<Indexed<T>, RequestError> {
        // Index 0 would not block.
        let route = route.clone().with("index", index.max(1)).with("wait", format!("{}s", WAIT.as_secs()));
        loop {
            let answer = self.request(Method::GET, &route, Bytes::new(), WAIT + ANSWER_TIMEOUT).await?;
            if answer.header(drover_proto::api::INDEX_HEADER).is_none() {
                return Err(answer.stranger("it can't wait for a change".to_owned()));
            }
            let next = self.decode(answer).await?;
            if next.index != index {
                return Ok(next);
            }
        }
    }
}

/// Outlasts an election or a restart, but not an outage.
#[derive(Default)]
pub(crate) struct Patience {
    failing_since: Option<Instant>,
}

impl Patience {
    pub(crate) const LIMIT: Duration = Duration::from_secs(60);
    const PAUSE: Duration = Duration::from_millis(250);

    pub(crate) fn restore(&mut self) {
        self.failing_since = None;
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.failing_since.is_none()
    }

    /// Pauses before another try. False when it is time to give up.
    pub(crate) async fn endure(&mut self) -> bool {
        let since = *self.failing_since.get_or_insert_with(Instant::now);
        sleep(Self::PAUSE).await;
        since.elapsed() < Self::LIMIT
    }
}
