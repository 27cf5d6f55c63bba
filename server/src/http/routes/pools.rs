//! Node pools. None is stored: a pool exists for as long as a node names it.

use std::collections::BTreeSet;

use axum::extract::Path;
use drover_proto::api::NodePool;
use drover_state::State;

use super::{jobs, nodes};
use crate::http::{
    error::ApiError,
    page,
    params::Params,
    read::{Changed, Read},
    reply::{self, Answer},
    unsupported,
};

const ALL: &str = "all";
const DEFAULT: &str = "default";

pub(super) async fn list(read: Read) -> Answer {
    let render = |state: &State, params: &Params| {
        let found = names(state).into_iter().filter(|name| name.starts_with(params.prefix()));
        page::of(params, found.collect(), ToString::to_string, |name| Some(pool(name)))
    };
    read.answer_at_length(changed, render).await
}

pub(super) async fn read(Path(name): Path<String>, read: Read) -> Answer {
    let render = move |state: &State, params: &Params| reply::json(params, &pool(known(state, &name)?));
    read.answer_at_length(changed, render).await
}

pub(super) async fn nodes(Path(name): Path<String>, read: Read) -> Answer {
    let render = move |state: &State, params: &Params| {
        let name = known(state, &name)?;
        nodes::render(state, params, |node| name == ALL || node.fingerprint.pool == name)
    };
    read.answer_at_length(changed, render).await
}

/// A job may name a pool that no node has joined yet.
pub(super) async fn jobs(Path(name): Path<String>, read: Read) -> Answer {
    let render = move |state: &State, params: &Params| jobs::render(state, params, |job| job.pool() == name);
    read.answer_at_length(|state| Changed::At(state.tables().jobs), render).await
}

pub(super) async fn write() -> ApiError {
    unsupported::feature("writing node pools: a pool exists once an agent names it")
}

fn changed(state: &State) -> Changed {
    Changed::At(state.tables().nodes)
}

fn names(state: &State) -> BTreeSet<&str> {
    state.nodes().map(|node| node.fingerprint.pool.as_str()).chain([ALL, DEFAULT]).collect()
}

fn known<'a>(state: &State, name: &'a str) -> Result<&'a str, ApiError> {
    names(state).contains(name).then_some(name).ok_or_else(|| ApiError::not_found("node pool"))
}

fn pool(name: &str) -> NodePool {
    let description = match name {
        ALL => "Every node",
        DEFAULT => "The nodes that name no pool",
        _ => "",
    };
    NodePool { name: name.to_owned(), description: description.to_owned() }
}
