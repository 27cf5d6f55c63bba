//! Users' questions, which a server passes down the agent's own connection.

use std::convert::Infallible;

use drover_proto::agent::{AnswerChunk, Call, Failure, answer_chunk::Body, question::Kind};
use tokio::{sync::mpsc, task::JoinSet};
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use tonic::Streaming;

use super::{
    link::{Fault, Link},
    logs, wire,
};
use crate::engine::Remote;

const MAX_CALLS: usize = 128;

/// Where an answer's parts go. `None` is a part with nothing in it.
pub(super) type Reply = mpsc::Sender<Option<Body>>;

pub(super) fn not_found(message: String) -> Failure {
    Failure { not_found: true, message }
}

pub(super) fn failure(message: impl ToString) -> Failure {
    Failure { not_found: false, message: message.to_string() }
}

pub(super) async fn serve(
    mut calls: Streaming<Call>,
    link: &Link,
    remote: &Remote,
) -> Result<Infallible, Fault> {
    let mut answering = JoinSet::new();
    loop {
        let call =
            calls.message().await?.ok_or_else(|| Fault::Other("it ended the connection".to_owned()))?;
        while answering.try_join_next().is_some() {}
        let question = match call.question.and_then(|question| question.kind) {
            // There is a limit to refusals too. The server gives up on a call that gets no answer.
            _ if answering.len() >= 2 * MAX_CALLS => continue,
            _ if answering.len() >= MAX_CALLS => Err(failure("the node is answering too many requests")),
            kind => kind.ok_or_else(|| failure("the node's agent is too old for this request: upgrade it")),
        };
        answering.spawn(answer(call.id, question, link.clone(), remote.clone()));
    }
}

async fn answer(call_id: u64, question: Result<Kind, Failure>, mut link: Link, remote: Remote) {
    if matches!(question, Ok(Kind::Logs(_))) {
        // On the shared connection, a slow reader would use up the window that heartbeats need.
        let Ok(own) = Link::connect(&link.peer.to_string()).await else { return };
        link = own;
    }
    let (reply, parts) = mpsc::channel(2);
    let produce = async move {
        let outcome = async { respond(question?, &remote, &reply).await }.await;
        if let Err(failure) = outcome {
            let _ = reply.send(Some(Body::Failure(failure))).await;
        }
        drop(reply);
        std::future::pending().await
    };
    let mut client = link.client();
    tokio::select! {
        // The server ends the call once it has the whole answer, or the user has left.
        _ = client.answer(ReceiverStream::new(parts).map(move |body| AnswerChunk { call_id, body })) => {}
        () = produce => {}
    }
}

async fn respond(question: Kind, remote: &Remote, reply: &Reply) -> Result<(), Failure> {
    let body = match question {
        Kind::Logs(request) => return logs::send(request, remote, reply).await,
        Kind::Checks(request) => {
            let id = wire::id(&request.alloc_id).map_err(failure)?;
            let results = remote.with(move |engine| engine.check_results(id)).await;
            Body::Checks(results.ok_or_else(|| not_found(format!("the node has no allocation {id}")))?)
        }
        Kind::Inventory(_) => {
            Body::Inventory(remote.with(|engine| engine.host.inventory()).await.map_err(failure)?)
        }
    };
    reply.send(Some(body)).await.map_err(failure)
}
