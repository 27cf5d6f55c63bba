//! Which path leads where.

mod agents;
mod allocations;
mod children;
mod cluster;
mod consul;
mod deployments;
mod drains;
mod evaluations;
mod exec;
mod files;
mod job_changes;
mod job_files;
mod jobs;
mod logs;
mod namespaces;
mod nodes;
mod path;
mod pools;
mod services;
mod tasks;
mod usage;
mod variables;

use axum::{
    Router,
    handler::Handler,
    routing::{MethodFilter, MethodRouter, get, on},
};

use super::Api;

pub(super) fn reads() -> Router<Api> {
    Router::new()
        .route("/v1/jobs", get(jobs::list))
        .route("/v1/job/{*path}", get(jobs::read))
        .route("/v1/allocations", get(allocations::list))
        .route("/v1/allocation/{id}", get(allocations::read))
        .route("/v1/allocation/{id}/services", get(services::of_allocation))
        .route("/v1/evaluations", get(evaluations::list))
        .route("/v1/evaluation/{id}", get(evaluations::read))
        .route("/v1/evaluation/{id}/allocations", get(evaluations::allocations))
        .route("/v1/deployments", get(deployments::list))
        .route("/v1/deployment/{id}", get(deployments::read))
        .route("/v1/deployment/allocations/{id}", get(deployments::allocations))
        .route("/v1/nodes", get(nodes::list))
        .route("/v1/node/{id}", get(nodes::read))
        .route("/v1/node/{id}/allocations", get(nodes::allocations))
        .route("/v1/node/pools", get(pools::list))
        .route("/v1/node/pool/{name}", get(pools::read))
        .route("/v1/node/pool/{name}/nodes", get(pools::nodes))
        .route("/v1/node/pool/{name}/jobs", get(pools::jobs))
        .route("/v1/services", get(services::list))
        .route("/v1/service/{name}", get(services::read))
        .route("/v1/namespaces", get(namespaces::list))
        .route("/v1/namespace/{name}", get(namespaces::read))
        .route("/v1/status/leader", get(cluster::leader))
        .route("/v1/status/peers", get(cluster::peers))
        .route("/v1/operator/raft/configuration", get(cluster::raft_configuration))
        .route("/v1/agent/self", get(cluster::this_server))
        .route("/v1/agent/health", get(cluster::health))
        .route("/v1/agent/members", get(cluster::members))
        .route("/v1/regions", get(cluster::regions))
        .route("/v1/client/fs/logs/{id}", get(logs::read))
        .route("/v1/client/allocation/{id}/checks", get(agents::checks))
        .route("/v1/allocation/{id}/checks", get(agents::checks))
        .route("/v1/client/fs/ls/{id}", get(files::list))
        .route("/v1/client/fs/stat/{id}", get(files::stat))
        .route("/v1/client/fs/cat/{id}", get(files::read))
        .route("/v1/client/fs/readat/{id}", get(files::read))
        .route("/v1/client/fs/stream/{id}", get(files::stream))
        .route("/v1/client/allocation/{id}/exec", get(exec::open))
        .route("/v1/client/allocation/{id}/stats", get(usage::of_allocation))
        .route("/v1/client/stats", get(usage::of_node))
        .route("/v1/vars", get(variables::list))
        .route("/v1/var/{*path}", get(variables::read))
        .route("/v1/client/inventory", get(agents::inventory))
        .merge(consul::routes())
}

pub(super) fn writes() -> Router<Api> {
    Router::new()
        .route("/v1/jobs", put(job_files::register))
        .route("/v1/jobs/parse", put(job_files::parse))
        .route("/v1/validate/job", put(job_files::validate))
        .route("/v1/job/{*path}", put(job_changes::write).delete(job_changes::deregister))
        .route("/v1/allocation/{id}/stop", put(allocations::stop))
        .route("/v1/deployment/promote/{id}", put(deployments::promote))
        .route("/v1/deployment/fail/{id}", put(deployments::fail))
        .route("/v1/deployment/pause/{id}", put(deployments::pause))
        .route("/v1/deployment/allocation-health/{id}", put(deployments::judge))
        .route("/v1/node/{id}/purge", put(nodes::purge))
        .route("/v1/node/{id}/drain", put(drains::drain))
        .route("/v1/node/{id}/eligibility", put(drains::set_eligibility))
        .route("/v1/node/pools", put(pools::write))
        .route("/v1/node/pool/{name}", put(pools::write).delete(pools::write))
        .route("/v1/namespace", put(namespaces::apply))
        .route("/v1/namespace/{name}", put(namespaces::apply_named).delete(namespaces::delete))
        .route("/v1/var/{*path}", put(variables::put).delete(variables::delete))
        .route("/v1/client/allocation/{id}/signal", put(tasks::signal))
        .route("/v1/client/allocation/{id}/restart", put(tasks::restart))
        .route("/v1/system/gc", put(cluster::collect))
}

/// Nomad takes POST wherever it takes PUT.
fn put<T: 'static>(handler: impl Handler<T, Api>) -> MethodRouter<Api> {
    on(MethodFilter::PUT.or(MethodFilter::POST), handler)
}
