//! A tower layer that gives every call a deadline for the start of its response.
//!
//! It is a backstop against a caller that never finishes its request. Handlers give up sooner, and say why.

use std::{
    task::{Context, Poll},
    time::Duration,
};

use futures_util::future::BoxFuture;
use tonic::{
    Status,
    codegen::http::{Request, Response},
};
use tower::Service;

use super::agents::LONGEST_WATCH;
use crate::raft::TRANSFER_DEADLINE;

#[derive(Clone)]
pub(super) struct Deadline<S> {
    inner: S,
    patience: Duration,
}

impl<S> Deadline<S> {
    pub(super) fn new(inner: S, patience: Duration) -> Self {
        Self { inner, patience }
    }

    fn limit(&self, path: &str) -> Duration {
        // A registration waits on the leader three times over.
        let usual = self.patience * 4;
        match path.rsplit('/').next() {
            // Lasts for as long as a user follows a log.
            Some("Answer") => Duration::MAX,
            Some("WatchAllocations" | "LookUp") => LONGEST_WATCH + usual,
            Some("InstallSnapshot") => TRANSFER_DEADLINE,
            _ => usual,
        }
    }
}

impl<S, In, Out> Service<Request<In>> for Deadline<S>
where
    S: Service<Request<In>, Response = Response<Out>, Future: Send + 'static>,
    Out: Default,
{
    type Response = Response<Out>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Self::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        let limit = self.limit(request.uri().path());
        let response = self.inner.call(request);
        Box::pin(async move {
            let late = |_| Ok(Status::unavailable(format!("the call took over {limit:?}")).into_http());
            tokio::time::timeout(limit, response).await.unwrap_or_else(late)
        })
    }
}
