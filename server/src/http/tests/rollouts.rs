use drover_proto::api::{self, ClientStatus, DeploymentStatus, DesiredStatus};
use serde_json::json;

use super::{Rig, agent::Agent, job};

/// A cluster on which `shop` has been deployed, with its one allocation.
async fn deployed() -> (Rig, Agent, api::Allocation) {
    let rig = Rig::start().await;
    let mut agent = Agent::join(&rig).await;
    rig.run(job("shop", 1, "1")).await;
    let allocation = rig.placed("shop", 1).await.remove(0);
    agent.runs(&allocation).await;
    (rig, agent, allocation)
}

async fn tags(rig: &Rig) -> Vec<String> {
    let listed: Vec<api::NamespaceServices> = rig.get("/v1/services").await.json();
    listed.into_iter().flat_map(|namespace| namespace.services).flat_map(|service| service.tags).collect()
}

#[tokio::test]
async fn a_running_allocation_is_found_by_every_route_that_leads_to_it() {
    let (rig, agent, allocation) = deployed().await;
    let api::Allocation { id, eval_id, deployment_id, .. } = &allocation;
    for list in [
        format!("/v1/allocations?prefix={}", &id[..3]),
        format!("/v1/evaluation/{eval_id}/allocations"),
        format!("/v1/deployment/allocations/{deployment_id}"),
        format!("/v1/node/{}/allocations", agent.id),
    ] {
        let found: Vec<api::Allocation> = rig.get(&list).await.json();
        assert_eq!((&found[0].id, found[0].client_status), (id, ClientStatus::Running), "{list}");
    }
    let detail: api::AllocationDetail = rig.get(&format!("/v1/allocation/{id}")).await.json();
    assert!(detail.job.standing.stable);
    let port = detail.allocation.allocated_resources.unwrap().shared.ports[0].value;
    for list in ["/v1/service/shop", "/v1/job/shop/services", &format!("/v1/allocation/{id}/services")] {
        let found: Vec<api::ServiceRegistration> = rig.get(list).await.json();
        assert_eq!((&found[0].alloc_id, found[0].port, found[0].tags[0].as_str()), (id, port, "slot-0"));
    }
    rig.finish().await;
}

#[tokio::test]
async fn a_canary_waits_for_promotion_and_then_takes_over() {
    let (rig, mut agent, old) = deployed().await;
    rig.run(job("shop", 1, "2")).await;
    let canary = rig.placed("shop", 2).await.remove(1);
    let path = format!("/v1/deployment/promote/{}", canary.deployment_id);
    let promote = || rig.put(&path, json!({ "All": true }));
    promote().await.says(400, "0/1 healthy canaries");

    agent.runs(&canary).await;
    let waiting: api::Deployment = rig.get("/v1/job/shop/deployment").await.json();
    assert_eq!(waiting.status_description, "Deployment is running but requires manual promotion");
    assert_eq!(waiting.task_groups["web"].placed_canaries, [canary.id]);
    assert_eq!(tags(&rig).await, ["canary", "slot-0"]);

    promote().await.says(200, "DeploymentModifyIndex");
    rig.until(&format!("/v1/allocation/{}", old.id), |old: &api::Allocation| {
        old.desired_status == DesiredStatus::Stop
    })
    .await;
    agent.has_stopped(&old).await;
    rig.until("/v1/job/shop/deployment", |now: &api::Deployment| now.status == DeploymentStatus::Successful)
        .await;
    assert_eq!(tags(&rig).await, ["slot-0"]);
    rig.finish().await;
}

#[tokio::test]
async fn an_operator_can_pause_judge_and_fail_a_deployment() {
    let (rig, _, _) = deployed().await;
    let mut edit = job("shop", 1, "2");
    edit["TaskGroups"][0]["Update"]["AutoRevert"] = true.into();
    rig.run(edit).await;
    let api::Allocation { id, deployment_id, .. } = rig.placed("shop", 2).await.remove(1);
    let steer = async |action: &str, body| -> (api::DeploymentUpdateResponse, api::Deployment) {
        let response = rig.put(&format!("/v1/deployment/{action}/{deployment_id}"), body).await.json();
        (response, rig.get(&format!("/v1/deployment/{deployment_id}")).await.json())
    };
    assert_eq!(steer("pause", json!({ "Pause": true })).await.1.status, DeploymentStatus::Paused);
    assert_eq!(steer("pause", json!({ "Pause": false })).await.1.status, DeploymentStatus::Running);
    let (_, judged) = steer("allocation-health", json!({ "HealthyAllocationIDs": [id] })).await;
    assert_eq!(judged.task_groups["web"].healthy_allocs, 1);

    let (response, failed) = steer("fail", json!(null)).await;
    assert_eq!(response.reverted_job_version, Some(0));
    assert_eq!(failed.status_description, "Deployment marked as failed - rolling back to job version 0");
    rig.put(&format!("/v1/deployment/fail/{deployment_id}"), json!({})).await.says(400, "terminal");
    rig.finish().await;
}

#[tokio::test]
async fn a_purged_job_is_unknown_at_once_but_its_allocations_show_until_they_stop() {
    let (rig, mut agent, allocation) = deployed().await;
    let purge: api::DeregisterResponse =
        rig.delete("/v1/job/shop?purge=true&no_shutdown_delay=true").await.json();
    assert_eq!((purge.eval_id.as_str(), purge.stopping_alloc_ids), ("", vec![allocation.id.clone()]));
    rig.get("/v1/job/shop").await.says(404, "job not found");
    for empty in ["/v1/jobs", "/v1/job/shop/allocations", "/v1/service/shop"] {
        assert_eq!(rig.get(empty).await.text, "[]", "{empty}");
    }

    agent.report(&allocation, |report| report.overdue = Some("killing its tasks".into())).await;
    let stopping = rig.get("/v1/allocations?purged=true").await.json::<Vec<api::Allocation>>().remove(0);
    assert_eq!((stopping.job_purged, stopping.stop_overdue.as_deref()), (true, Some("killing its tasks")));
    assert_eq!(stopping.desired_transition.no_shutdown_delay, Some(true));

    agent.has_stopped(&allocation).await;
    assert_eq!(rig.get("/v1/allocations?job=shop").await.text, "[]");
    assert_eq!(rig.delete("/v1/job/shop").await.json::<api::DeregisterResponse>().index, 0);
    rig.finish().await;
}

#[tokio::test]
async fn a_dry_run_names_what_a_collection_then_removes() {
    let (rig, agent, allocation) = deployed().await;
    rig.put(&format!("/v1/allocation/{}/stop", allocation.id), json!(null)).await.says(200, "EvalID");
    rig.put(&format!("/v1/node/{}/purge", agent.id), json!(null)).await.says(200, "NodeModifyIndex");
    rig.delete("/v1/job/shop").await.says(200, "EvalID");
    rig.until("/v1/evaluations", |all: &Vec<api::Evaluation>| all.iter().all(|each| each.status.has_ended()))
        .await;

    let foreseen: api::Collected = rig.put("/v1/system/gc?dry_run=true", json!(null)).await.json();
    assert_eq!((foreseen.jobs[0].id.as_str(), &foreseen.allocations), ("shop", &vec![allocation.id]));
    rig.get("/v1/job/shop").await.says(200, r#""Status":"dead""#);

    let removed: api::Collected = rig.put("/v1/system/gc", json!(null)).await.json();
    assert_eq!(removed, api::Collected { dry_run: false, ..foreseen });
    for kind in ["jobs", "allocations", "evaluations", "deployments", "nodes", "services"] {
        assert_eq!(rig.get(&format!("/v1/{kind}")).await.text, "[]", "{kind}");
    }
    rig.finish().await;
}
