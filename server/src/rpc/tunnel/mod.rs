//! Carries a user's question to an agent, and its answer back, over the connection that the agent made.
//!
//! ```text
//! user -> any server -[Ask]-> the server that the agent listens to -[Listen]-> agent -[Answer]-> ...
//! ```
//!
//! Every hop is a bounded stream, so a slow user slows the agent, and one who leaves cancels it.

mod switchboard;

use drover_jobspec::runtime::NodeId;
use drover_proto::{
    agent::{AnswerChunk, Failure, Question, answer_chunk::Body},
    peer::AskRequest,
};
use futures_util::{
    StreamExt, TryStreamExt, future,
    stream::{self, BoxStream, FuturesUnordered},
};
use prost::Message;
use tonic::{Code, Status};

pub(crate) use self::switchboard::Switchboard;
use self::switchboard::{Chunks, FIRST_CHUNK};
use super::{Lane, within, write_id};
use crate::cluster::{Cluster, Member};

/// It never yields [`Body::Failure`]. Dropping it cancels the question.
pub(crate) type Answer = BoxStream<'static, Result<Body, AskError>>;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum AskError {
    #[error("node {} is not connected to a server that this one can reach: check its agent", .0.short())]
    NotConnected(NodeId),
    #[error("node {} is connected, but its agent did not answer in time", .0.short())]
    NoAnswer(NodeId),
    #[error("the connection to node {} broke during its answer", .0.short())]
    Broken(NodeId),
    #[error("too many requests for node {} are open: close some, then try again", .0.short())]
    Busy(NodeId),
    /// The agent has no such allocation, task or file.
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
}

impl Cluster {
    /// Returns once the agent has begun its answer.
    pub(crate) async fn ask(&self, node: NodeId, question: Question) -> Result<Answer, AskError> {
        let mut chunks = self.reach(node, question).await?;
        let first = chunks.next().await.ok_or(AskError::Broken(node))?;
        let first = body(node, first)?;
        let rest = chunks.map(move |chunk| body(node, chunk)).try_filter_map(future::ok);
        Ok(stream::iter(first.map(Ok)).chain(rest).boxed())
    }

    /// Nothing records where an agent listens, and a dead connection may linger where it used to. So if it
    /// does not answer here, all the other servers are tried at once. A question's key makes that safe.
    async fn reach(&self, node: NodeId, question: Question) -> Result<Chunks, AskError> {
        let mut error = match self.switchboard().call(node, question.clone()).await {
            Ok(chunks) => return Ok(chunks),
            Err(status) => refusal(node, &status),
        };
        let others = self.members().into_iter().filter(|member| member.id != self.id());
        let mut asked: FuturesUnordered<_> =
            others.map(|member| self.relay(member, node, &question)).collect();
        while let Some(outcome) = asked.next().await {
            match outcome {
                Ok(chunks) => return Ok(chunks),
                Err(status) if error == AskError::NotConnected(node) => error = refusal(node, &status),
                Err(_) => {}
            }
        }
        Err(error)
    }

    async fn relay(&self, member: Member, node: NodeId, question: &Question) -> Result<Chunks, Status> {
        let request = AskRequest {
            recipient: self.replica().identity.recipient(member.id),
            node_id: write_id(node.0),
            question: question.encode_to_vec().into(),
        };
        let mut server = self.replica().dialer.link(&member.address).servers(Lane::Bulk)?;
        let relayed = within(FIRST_CHUNK + self.timing().lease, server.ask(request)).await?;
        Ok(relayed
            .map(|it| AnswerChunk::decode(it?.chunk).map_err(|error| Status::internal(error.to_string())))
            .boxed())
    }
}

/// Reads the codes of [`Switchboard::call`].
fn refusal(node: NodeId, status: &Status) -> AskError {
    match status.code() {
        Code::Aborted => AskError::NoAnswer(node),
        Code::ResourceExhausted => AskError::Busy(node),
        _ => AskError::NotConnected(node),
    }
}

fn body(node: NodeId, chunk: Result<AnswerChunk, Status>) -> Result<Option<Body>, AskError> {
    match chunk.map_err(|_| AskError::Broken(node))?.body {
        Some(Body::Failure(Failure { not_found: true, message, .. })) => Err(AskError::NotFound(message)),
        Some(Body::Failure(Failure { refused: true, message, .. })) => Err(AskError::Refused(message)),
        Some(Body::Failure(Failure { message, .. })) => Err(AskError::Failed(message)),
        body => Ok(body),
    }
}
