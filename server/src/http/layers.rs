//! What every request passes through on its way to a route.

use std::time::Duration;

use axum::{
    BoxError, Router,
    error_handling::HandleErrorLayer,
    extract::{DefaultBodyLimit, Request},
    http::{HeaderName, HeaderValue, StatusCode, header},
    middleware::map_request,
};
use drover_proto::api::VERSION_HEADER;
use rustix::process::{Resource, getrlimit};
use tower::{ServiceBuilder, limit::GlobalConcurrencyLimitLayer, load_shed::error::Overloaded};
use tower_http::{set_header::SetResponseHeaderLayer, trace::TraceLayer};

use super::{Api, error::ApiError, read::MAX_WAIT};

/// Room for the largest job file, escaped as a JSON string.
pub(super) const MAX_BODY_BYTES: usize = 2 * drover_jobspec::limits::MAX_FILE_BYTES;
/// Well above the time in which a request gives up on a quorum, which has the better message.
const WORK_LIMIT: Duration = Duration::from_secs(60);
const MAX_WRITES: usize = 1024;
const MAX_CONNECTIONS: usize = 32_768;

/// Leaves a quarter of the process's file descriptors to Raft, the store and the agents.
pub(super) fn connection_limit() -> usize {
    let descriptors = getrlimit(Resource::Nofile).current.and_then(|limit| usize::try_from(limit).ok());
    descriptors.map_or(MAX_CONNECTIONS, |limit| (limit - limit / 4).min(MAX_CONNECTIONS))
}

/// Reads may wait for minutes. They have their own budget, so that they can't starve writes.
pub(super) fn for_reads(routes: Router<Api>, connections: usize) -> Router<Api> {
    bounded(routes, connections - connections / 4, MAX_WAIT + WORK_LIMIT)
}

pub(super) fn for_writes(routes: Router<Api>) -> Router<Api> {
    bounded(routes, MAX_WRITES, WORK_LIMIT).layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

fn bounded(routes: Router<Api>, at_once: usize, limit: Duration) -> Router<Api> {
    let explain = async move |error: BoxError| {
        let message = if error.is::<Overloaded>() {
            format!("this server is busy with {at_once} such requests: try again, or ask another server")
        } else {
            format!("the request took over {} s, and may or may not have taken effect", limit.as_secs())
        };
        ApiError::unavailable(message)
    };
    routes.layer(
        ServiceBuilder::new()
            .layer(HandleErrorLayer::new(explain))
            // Refuse rather than queue: the queue would have no bound.
            .load_shed()
            .layer(GlobalConcurrencyLimitLayer::new(at_once))
            .timeout(limit),
    )
}

pub(super) fn for_all(routes: Router) -> Router {
    let set = |name, value| SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value));
    routes.layer(
        ServiceBuilder::new()
            // A 503 is its caller's news. The server logs the loss of a leader once, elsewhere.
            .layer(TraceLayer::new_for_http().on_failure(()))
            .layer(set(HeaderName::from_static(VERSION_HEADER), env!("CARGO_PKG_VERSION")))
            // Answers quote users' text and tasks' logs, which no browser should take for a page.
            .layer(set(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
            .layer(map_request(refuse_web_pages)),
    )
}

/// Whoever reaches the API can run programs, and a browser will POST to loopback for any page.
/// Comparing `Origin` with `Host` would not do: a page's own name can be made to resolve here.
async fn refuse_web_pages(request: Request) -> Result<Request, ApiError> {
    if request.headers().contains_key(header::ORIGIN) {
        let message = "requests from web pages are refused: this one has an Origin header";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }
    Ok(request)
}
