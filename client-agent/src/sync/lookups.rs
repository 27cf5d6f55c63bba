//! Asking the servers what templates, name servers and proxies need, on whichever connection the agent has.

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

/// Returns one finding for each query, once any has changed since `after` or a while has passed.
pub(crate) async fn look_up(
    line: &Line,
    id: AllocId,
    task: &str,
    queries: &[Query],
    after: Index,
) -> (Index, Vec<Finding>) {
    let ask = |link: Link, caller| async move {
        let request = pb::LookUpRequest {
            caller,
            alloc_id: wire::bytes(id.0),
            task: task.to_owned(),
            queries: record::encode(&queries)?.into(),
            after_index: after.0,
            wait_ms: WAIT.as_millis().try_into().unwrap_or(u32::MAX),
        };
        let answer = within(WAIT + CALL_LIMIT, link.client().look_up(request)).await?;
        let findings: Vec<Finding> = record::decode(&answer.findings)?;
        (findings.len() == queries.len()).then_some((Index(answer.index), findings)).ok_or(Fault::Broken)
    };
    line.insist(ask).await
}

/// Has the servers vouch for the key of an allocation's proxy.
pub(crate) async fn certify(line: &Line, id: AllocId, public_key: &[u8]) -> pb::CertifyResponse {
    let ask = |link: Link, caller| async move {
        let request = pb::CertifyRequest {
            caller,
            alloc_id: wire::bytes(id.0),
            public_key: public_key.to_vec().into(),
        };
        within(CALL_LIMIT, link.client().certify(request)).await
    };
    line.insist(ask).await
}

impl Line {
    /// Asks until a server answers, for as long as its caller waits.
    async fn insist<T, F>(&self, ask: impl Fn(Link, Option<pb::Caller>) -> F) -> T
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let mut sessions = self.0.subscribe();
        loop {
            let session = sessions.borrow_and_update().clone();
            let attempt = async {
                let (link, caller) = session.ok_or(Fault::Broken)?;
                ask(link, caller).await
            };
            tokio::select! {
                answer = attempt => match answer {
                    Ok(answer) => return answer,
                    Err(fault) => {
                        tracing::debug!("a question to the servers must be put again: {fault}");
                        let _ = timeout(RETRY_PAUSE, sessions.changed()).await;
                    }
                },
                _ = sessions.changed() => {}
            }
        }
    }
}
