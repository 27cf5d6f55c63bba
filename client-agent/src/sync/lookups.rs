//! Asking the servers what templates want to know, on whichever connection the agent has.

use std::time::Duration;

use drover_jobspec::runtime::{AllocId, Finding, Index, Query};
use drover_proto::{agent as pb, record};
use tokio::{sync::watch, time::timeout};

use super::{
    link::{Fault, Link, within},
    session::CALL_LIMIT,
    wire,
};

const WAIT: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// The latest session's connection.
#[derive(Clone, Default)]
pub(crate) struct Line(pub(super) watch::Sender<Option<(Link, Option<pb::Caller>)>>);

/// Returns one finding for each query, once any has changed since `after` or a while has passed. It waits
/// for a server for as long as its caller does.
pub(crate) async fn look_up(
    line: &Line,
    id: AllocId,
    task: &str,
    queries: &[Query],
    after: Index,
) -> (Index, Vec<Finding>) {
    let mut sessions = line.0.subscribe();
    loop {
        let session = sessions.borrow_and_update().clone();
        let ask = async {
            let (link, caller) = session.ok_or(Fault::Broken)?;
            let request = pb::LookUpRequest {
                caller,
                alloc_id: wire::bytes(id.0),
                task: task.to_owned(),
                queries: record::encode(&queries)?.into(),
                after_index: after.0,
                wait_ms: WAIT.as_millis().try_into().unwrap_or(u32::MAX),
            };
            let answer = within(WAIT + CALL_LIMIT, link.client().look_up(request)).await?;
            Ok::<_, Fault>((Index(answer.index), record::decode::<Vec<Finding>>(&answer.findings)?))
        };
        tokio::select! {
            answer = ask => match answer {
                Ok(answer) if answer.1.len() == queries.len() => return answer,
                _ => drop(timeout(RETRY_PAUSE, sessions.changed()).await),
            },
            _ = sessions.changed() => {}
        }
    }
}
