use drover_proto::api;
use serde_json::json;

use super::{Rig, agent::Agent, job};

#[tokio::test]
async fn scaling_changes_one_count_and_honours_the_modify_index() {
    let rig = Rig::start().await;
    let mut agent = Agent::join(&rig).await;
    let index = rig.run(job("shop", 1, "1")).await.job_modify_index;
    agent.runs(&rig.placed("shop", 1).await[0]).await;

    let (path, target) = ("/v1/job/shop/scale", json!({ "Group": "web" }));
    rig.put(path, json!({ "Target": target, "Message": "no change" })).await.says(200, "Nothing was done");
    let request = json!({ "Target": target, "Count": 3, "JobModifyIndex": index });
    rig.put(path, request.clone()).await.says(200, "EvalID");
    rig.put(path, request).await.says(409, "modify index");
    let status = rig.until(path, |it: &api::ScaleStatus| it.task_groups["web"].placed == 3).await;
    assert_eq!((status.task_groups["web"].desired, status.task_groups["web"].running), (3, 1));
    rig.finish().await;
}

#[tokio::test]
async fn a_plan_an_evaluation_and_why_give_the_same_words() {
    let rig = Rig::start().await;
    Agent::join(&rig).await;
    let mut picky = job("shop", 1, "1");
    picky["Constraints"] = json!([{ "LTarget": "${node.class}", "Operand": "=", "RTarget": "gpu" }]);
    let plan: api::PlanResponse = rig.put("/v1/job/shop/plan", json!({ "Job": picky })).await.json();
    let planned = plan.failed_groups.unwrap().remove("web").unwrap();
    assert_eq!(planned.constraint_filtered["${node.class} = gpu"], 1);

    let path = format!("/v1/evaluation/{}", rig.run(picky).await.eval_id);
    let evaluation = rig.until(&path, |it: &api::Evaluation| it.status.has_ended()).await;
    assert_eq!(evaluation.failed_groups["web"], planned);
    let why: api::Why = rig.get("/v1/job/shop/why").await.json();
    let placement = why.reasons.iter().find(|reason| reason.topic == api::Topic::Placement).unwrap();
    assert_eq!((placement.group.as_str(), &placement.text), ("web", &planned.explanation));
    rig.finish().await;
}
