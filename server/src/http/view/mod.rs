//! The state's records in Nomad's shapes and words. Pure.

pub(super) mod allocation;
pub(super) mod consul;
pub(super) mod deployment;
pub(super) mod evaluation;
pub(super) mod job;
pub(super) mod node;
pub(super) mod plan;
pub(super) mod scaling;
pub(super) mod service;
mod task;
pub(super) mod why;

/// Go writes an absent id as an empty string.
pub(super) fn id_or_empty(id: Option<impl ToString>) -> String {
    id.map(|id| id.to_string()).unwrap_or_default()
}
