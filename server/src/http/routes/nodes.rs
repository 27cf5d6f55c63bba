//! Nodes.

use axum::extract;
use drover_jobspec::runtime::NodeId;
use drover_proto::api::NodeUpdateResponse;
use drover_state::{Command, Node, State};

use super::path::Id;
use crate::http::{
    Api,
    error::ApiError,
    page,
    params::Params,
    read::{Changed, Read},
    reply::{self, Answer},
    view::{self, node::Parts},
};

pub(super) async fn list(read: Read) -> Answer {
    let render = |state: &State, params: &Params| render(state, params, |_| true);
    read.answer_at_length(|state| Changed::At(state.tables().nodes), render).await
}

/// Any list of nodes.
pub(super) fn render(state: &State, params: &Params, wanted: impl Fn(&Node) -> bool) -> Answer {
    let parts = Parts { attributes: params.flag("os")?, resources: params.flag("resources")? };
    let prefix = params.prefix().replace('-', "").to_ascii_lowercase();
    let found =
        state.nodes().filter(|node| wanted(node) && node.id.0.simple().to_string().starts_with(&prefix));
    page::of(
        params,
        found.collect(),
        |node| node.id.to_string(),
        |node| Some(view::node::of(state, node, parts)),
    )
}

pub(super) async fn read(Id(id): Id<NodeId>, read: Read) -> Answer {
    let changed =
        |state: &State| Changed::record(state.node(id).map(|node| node.modified.index), state.tables().nodes);
    let render = |state: &State, params: &Params| {
        let node = state.node(id).ok_or_else(|| ApiError::not_found("node"))?;
        reply::json(params, &view::node::of(state, node, Parts { attributes: true, resources: true }))
    };
    read.answer(changed, render).await
}

pub(super) async fn allocations(Id(id): Id<NodeId>, read: Read) -> Answer {
    let changed = |state: &State| {
        // The node's own index covers removals, and the allocations' cover their agent's reports.
        let reported = state.allocations_on(id).map(|allocation| allocation.modified.index);
        let latest = |node: &Node| reported.fold(node.assignments_index, Ord::max);
        Changed::record(state.node(id).map(latest), state.tables().allocations.max(state.tables().nodes))
    };
    let render = move |state: &State, params: &Params| {
        let found = state.allocations_on(id);
        reply::list(params, found.filter_map(|allocation| view::allocation::detail(state, allocation)))
    };
    read.answer_at_length(changed, render).await
}

pub(super) async fn purge(api: extract::State<Api>, Id(id): Id<NodeId>, params: Params) -> Answer {
    change(&api, &params, Command::PurgeNode { id }).await
}

pub(super) async fn change(api: &Api, params: &Params, command: Command) -> Answer {
    let index = api.cluster.write(command).await?.index;
    let response = NodeUpdateResponse { eval_ids: Vec::new(), node_modify_index: index.0, index: index.0 };
    reply::written(params, index, &response)
}
