use drover_proto::api::{self, DesiredStatus, DrainStatus, Eligibility};
use serde_json::json;

use super::{Rig, agent::Agent, job};

#[tokio::test]
async fn a_drain_lasts_until_the_last_exit_and_leaves_the_node_ineligible() {
    let rig = Rig::start().await;
    let mut agent = Agent::join(&rig).await;
    let path = format!("/v1/node/{}", agent.id);
    rig.run(job("shop", 1, "1")).await;
    let allocation = rig.placed("shop", 1).await.remove(0);
    agent.runs(&allocation).await;

    let request = json!({ "DrainSpec": { "Deadline": -1 }, "Meta": { "message": "disk" } });
    rig.put(&format!("{path}/drain"), request).await.says(200, "NodeModifyIndex");
    let told = |it: &api::Allocation| it.desired_status == DesiredStatus::Stop;
    let moving = rig.until(&format!("/v1/allocation/{}", allocation.id), told).await;
    assert_eq!(moving.desired_transition.migrate, Some(true));
    assert_eq!(rig.get(&path).await.json::<api::Node>().drain_strategy.unwrap().spec.deadline, -1);
    rig.put(&format!("{path}/eligibility"), json!({ "Eligibility": "eligible" })).await.says(400, "draining");

    agent.has_stopped(&allocation).await;
    let node = rig.until(&path, |node: &api::Node| !node.drain).await;
    let last = node.last_drain.unwrap();
    assert_eq!((node.scheduling_eligibility, last.status), (Eligibility::Ineligible, DrainStatus::Complete));
    assert_eq!(last.meta["message"], "disk");
    rig.put(&format!("{path}/eligibility"), json!({ "Eligibility": "eligible" })).await.says(200, "Index");
    rig.placed("shop", 2).await;
    rig.finish().await;
}

#[tokio::test]
async fn pools_follow_from_the_nodes() {
    let rig = Rig::start().await;
    let id = Agent::join(&rig).await.id.to_string();
    let pools: Vec<api::NodePool> = rig.get("/v1/node/pools").await.json();
    assert_eq!(pools.iter().map(|pool| &pool.name).collect::<Vec<_>>(), ["all", "default"]);
    rig.get("/v1/node/pool/default/nodes").await.says(200, &id);
    rig.get("/v1/node/pool/all/nodes").await.says(200, &id);
    rig.finish().await;
}

#[tokio::test]
async fn a_system_job_that_preempts_is_linked_with_its_victim() {
    let rig = Rig::start().await;
    let mut agent = Agent::join(&rig).await;
    let big = |id, kind, priority: u32| {
        let (config, resources) = (json!({ "command": "/bin/true" }), json!({ "MemoryMB": 3000 }));
        let task = json!({ "Name": "main", "Driver": "raw_exec", "Config": config, "Resources": resources });
        json!({ "ID": id, "Type": kind, "Priority": priority, "TaskGroups": [{ "Name": "g", "Tasks": [task] }] })
    };
    rig.run(big("low", "batch", 10)).await;
    let victim = rig.placed("low", 1).await.remove(0);
    let plan: api::PlanResponse =
        rig.put("/v1/job/high/plan", json!({ "Job": big("high", "system", 90) })).await.json();
    assert_eq!(plan.annotations.preempted_allocs[0].id, victim.id);

    rig.run(big("high", "system", 90)).await;
    let path = format!("/v1/allocation/{}", victim.id);
    rig.until(&path, |it: &api::Allocation| it.desired_status == DesiredStatus::Evict).await;
    agent.has_stopped(&victim).await;
    let id = rig.placed("high", 1).await.remove(0).id;
    assert_eq!(rig.get(&path).await.json::<api::Allocation>().preempted_by_allocation, id);
    let placed: api::Allocation = rig.get(&format!("/v1/allocation/{id}")).await.json();
    assert_eq!(placed.preempted_allocations, [victim.id]);
    rig.finish().await;
}
