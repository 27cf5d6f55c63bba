//! The service catalogue. The state computes it, so there is nothing here to write.

use axum::extract::{self, Path};
use drover_jobspec::runtime::AllocId;
use drover_proto::api;
use drover_state::{Allocation, Instance, Listing, ServiceName, State};

use super::{allocations, path::Id};
use crate::Listed;
use crate::http::{
    Api,
    error::ApiError,
    filter::Filter,
    page,
    params::Params,
    read::{Changed, Read},
    reply::{self, Answer},
    view,
};

pub(super) async fn list(read: Read) -> Answer {
    let render = |state: &State, params: &Params| {
        let (scope, prefix) = (params.scope(), params.prefix());
        let found =
            state.services().filter(|(it, _)| scope.covers(&it.namespace) && it.name.starts_with(prefix));
        reply::list(params, view::service::by_namespace(found))
    };
    read.answer_at_length(|state| Changed::At(state.tables().services), render).await
}

pub(super) async fn read(api: extract::State<Api>, Path(name): Path<String>, read: Read) -> Answer {
    let listed = read.params.parse("health")?.unwrap_or(api.cluster.config().service_health);
    let filter = Filter::of::<api::ServiceRegistration>(&read.params)?;
    let name = ServiceName { namespace: read.params.namespace()?.to_owned(), name };
    let changed = |state: &State| {
        Changed::record(state.service(&name).map(|listing| listing.index), state.tables().unlisted)
    };
    let render = |state: &State, params: &Params| {
        let instances = state.service(&name).into_iter().flat_map(Listing::instances);
        let instances = instances.filter(|instance| listed == Listed::Any || instance.is_healthy());
        let show = |found: &&Instance| view::service::registration(state, found);
        let position = |found: &&Instance| format!("{}x{:010}", found.allocation, found.position);
        page::of(params, instances.filter(|it| filter.admits_made(|| show(it))).collect(), position, show)
    };
    read.about_service(&name.name).answer(changed, render).await
}

pub(super) async fn of_allocation(Id(id): Id<AllocId>, read: Read) -> Answer {
    let render = |state: &State, params: &Params| {
        render_of(state, [state.allocation(id).ok_or_else(|| ApiError::not_found("alloc"))?], params)
    };
    read.answer(|state| allocations::changed(state, id), render).await
}

pub(super) fn render_of<'a>(
    state: &State,
    allocations: impl IntoIterator<Item = &'a Allocation>,
    params: &Params,
) -> Answer {
    let instances = allocations.into_iter().flat_map(|allocation| state.services_of(allocation.id()));
    reply::list(params, instances.filter_map(|instance| view::service::registration(state, instance)))
}
