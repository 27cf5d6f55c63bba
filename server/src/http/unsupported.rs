//! Answers for what Drover doesn't serve, which name what is missing.

use axum::http::{Method, StatusCode, Uri};

use super::error::ApiError;

/// Parts of Nomad's API, by the start of their paths after `/v1/`.
const FEATURES: &[(&str, &[&str])] = &[
    ("ACLs", &["acl/"]),
    ("the event stream", &["event/stream"]),
    ("volumes and CSI plugins", &["volume", "plugin"]),
    ("quotas", &["quota"]),
    ("Sentinel policies", &["sentinel/"]),
    ("scaling policies", &["scaling/"]),
    ("recommendations", &["recommendation"]),
    ("search", &["search"]),
    ("metrics", &["metrics"]),
    ("snapshots through the API", &["operator/snapshot"]),
    ("autopilot", &["operator/autopilot"]),
    ("scheduler configuration", &["operator/scheduler"]),
    ("keyrings", &["operator/keyring", "agent/keyring"]),
    ("changing Raft's members", &["operator/raft/", "agent/join", "agent/force-leave"]),
    ("multiregion deployments", &["deployment/unblock/"]),
];

pub(super) fn feature(name: &str) -> ApiError {
    ApiError::new(StatusCode::NOT_IMPLEMENTED, format!("Drover does not support {name}"))
}

/// The error for a path that belongs to a feature that Drover lacks.
pub(super) fn named_by(uri: &Uri) -> Option<ApiError> {
    let path = uri.path().strip_prefix("/v1/")?;
    let by_start = FEATURES.iter().find(|(_, starts)| starts.iter().any(|start| path.starts_with(start)));
    by_start.map(|(name, _)| feature(name))
}

pub(super) async fn route(uri: Uri) -> ApiError {
    let unknown = || ApiError::new(StatusCode::NOT_FOUND, format!("there is no route {}", uri.path()));
    named_by(&uri).unwrap_or_else(unknown)
}

pub(super) async fn method(method: Method, uri: Uri) -> ApiError {
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
}
