//! Consul's read-only catalog and health routes, for the tools that find services through those.

use axum::{
    Router,
    extract::Path,
    http::{HeaderName, HeaderValue},
    middleware::map_response,
    response::Response,
    routing::get,
};
use drover_jobspec::runtime::CheckState;
use drover_proto::api::INDEX_HEADER;
use drover_state::{Instance, Namespace, State, tags_by_service};

use crate::http::{
    Api,
    error::ApiError,
    filter::Filter,
    params::Params,
    read::{Changed, Read},
    reply::{self, Answer},
    view::consul::{self as view, CatalogEntry, Check, HealthEntry},
};

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/v1/catalog/datacenters", get(datacenters))
        .route("/v1/catalog/nodes", get(nodes))
        .route("/v1/catalog/services", get(services))
        .route("/v1/catalog/service/{name}", get(catalog))
        .route("/v1/health/service/{name}", get(health))
        .route("/v1/health/checks/{name}", get(checks))
        .route("/v1/health/state/{state}", get(checks_in_state))
        .layer(map_response(with_headers))
}

async fn datacenters(read: Read) -> Answer {
    let render = |state: &State, params: &Params| reply::items(params, view::datacenters(state));
    read.answer(|state| Changed::At(state.tables().nodes), render).await
}

async fn nodes(read: Read) -> Answer {
    let render = |state: &State, params: &Params| {
        let nodes = state.nodes().filter(|node| node.is_ready() && is_asked_for(node, params));
        reply::items(params, nodes.map(view::node))
    };
    read.answer_at_length(|state| Changed::At(state.tables().nodes), render).await
}

async fn services(read: Read) -> Answer {
    let filter = Filter::of::<CatalogEntry>(&read.params)?;
    let render = move |state: &State, params: &Params| {
        let admits = |it: &&Instance| filter.admits_made(|| view::catalog_entry(state, it));
        let found = narrow(state, params, state.discover_all(namespace(params)))?;
        reply::json(params, &tags_by_service(found.filter(admits)))
    };
    read.answer_at_length(|state| Changed::At(state.tables().services), render).await
}

async fn catalog(Path(name): Path<String>, read: Read) -> Answer {
    of_service::<CatalogEntry, _>(&name, read, view::catalog_entry).await
}

async fn health(Path(name): Path<String>, read: Read) -> Answer {
    of_service::<HealthEntry, _>(&name, read, view::health_entry).await
}

async fn checks(Path(name): Path<String>, read: Read) -> Answer {
    of_service::<Check, _>(&name, read, view::checks).await
}

async fn checks_in_state(Path(word): Path<String>, read: Read) -> Answer {
    if word != "any" && CheckState::named(&word).is_none() {
        return Err(ApiError::bad_request(format!(
            "there is no state {word:?}: write any, passing, warning or critical"
        )));
    }
    let filter = Filter::of::<Check>(&read.params)?;
    let render = move |state: &State, params: &Params| {
        let found = narrow(state, params, state.discover_all(namespace(params)))?;
        let checks = found.flat_map(|instance| view::checks(state, instance));
        reply::items(params, checks.filter(|it| (word == "any" || it.status == word) && filter.admits(it)))
    };
    read.answer_at_length(|state| Changed::At(state.tables().services), render).await
}

async fn of_service<T: Default + serde::Serialize, All: IntoIterator<Item = T>>(
    name: &str,
    read: Read,
    show: fn(&State, &Instance) -> All,
) -> Answer {
    let filter = Filter::of::<T>(&read.params)?;
    let changed = |state: &State| Changed::record(state.discovery_index(name), state.tables().unlisted);
    let render = |state: &State, params: &Params| {
        let found = narrow(state, params, state.discover(namespace(params), name))?;
        reply::items(params, found.flat_map(|it| show(state, it)).filter(|it| filter.admits(it)))
    };
    read.about_service(name).answer(changed, render).await
}

fn namespace(params: &Params) -> &str {
    params.text("ns").unwrap_or(Namespace::DEFAULT)
}

/// Applies `passing`, `tag`, `dc` and `node-meta`.
fn narrow<'a>(
    state: &'a State,
    params: &'a Params,
    instances: impl Iterator<Item = &'a Instance>,
) -> Result<impl Iterator<Item = &'a Instance>, ApiError> {
    let only_passing = params.flag("passing")?;
    Ok(instances.filter(move |instance| {
        (instance.is_healthy() || !only_passing)
            && params.texts("tag").all(|tag| instance.tags.iter().any(|own| own.eq_ignore_ascii_case(tag)))
            && state.node(instance.node).is_some_and(|node| is_asked_for(node, params))
    }))
}

fn is_asked_for(node: &drover_state::Node, params: &Params) -> bool {
    let host = &node.fingerprint;
    let has = |(key, value): (&str, &str)| host.meta.get(key).is_some_and(|own| own == value);
    params.text("dc").is_none_or(|datacenter| host.datacenter == datacenter)
        && params.texts("node-meta").all(|pair| has(pair.split_once(':').unwrap_or((pair, ""))))
}

/// Consul's client takes no answer without these.
async fn with_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    for (ours, theirs) in [(INDEX_HEADER, "x-consul-index"), ("x-nomad-knownleader", "x-consul-knownleader")]
    {
        headers.extend(headers.get(ours).cloned().map(|value| (HeaderName::from_static(theirs), value)));
    }
    headers.insert(HeaderName::from_static("x-consul-lastcontact"), HeaderValue::from(0));
    response
}
