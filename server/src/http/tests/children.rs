use drover_proto::api;
use serde_json::{Value, json};

use super::{Rig, agent::Agent};

fn parent(id: &str, block: &str, settings: Value) -> Value {
    let task = json!({ "Name": "main", "Driver": "raw_exec", "Config": { "command": "/bin/true" } });
    json!({ "ID": id, "Type": "batch", block: settings, "TaskGroups": [{ "Name": "work", "Tasks": [task] }] })
}

async fn ids(rig: &Rig, query: &str) -> Vec<String> {
    let jobs: Vec<api::JobStub> = rig.get(&format!("/v1/jobs?{query}")).await.json();
    jobs.into_iter().map(|job| job.id).collect()
}

#[tokio::test]
async fn a_token_dispatches_once_and_the_child_shows_where_it_came_from() {
    let rig = Rig::start().await;
    rig.run(parent("mail", "ParameterizedJob", json!({ "MetaRequired": ["to"] }))).await;
    rig.put("/v1/job/mail/dispatch", json!({})).await.says(400, r#"["to"]"#);

    let (path, body) =
        ("/v1/job/mail/dispatch?idempotency_token=1", json!({ "Payload": "aGk=", "Meta": { "to": "ada" } }));
    let first: api::DispatchResponse = rig.put(path, body.clone()).await.json();
    let again: api::DispatchResponse = rig.put(path, body).await.json();
    assert!(!first.eval_id.is_empty() && again.eval_id.is_empty());
    assert_eq!(
        (&again.dispatched_job_id, again.job_create_index),
        (&first.dispatched_job_id, first.job_create_index)
    );

    let child: Value = rig.get(&format!("/v1/job/{}", first.dispatched_job_id)).await.json();
    let origin = json!([child["ParentID"], child["Dispatched"], child["Payload"], child["Meta"]["to"]]);
    assert_eq!(origin, json!(["mail", true, "aGk=", "ada"]));
    let summary: api::JobSummary = rig.get("/v1/job/mail/summary").await.json();
    assert_eq!(summary.children, api::ChildrenSummary { pending: 1, running: 0, dead: 0 });
    rig.finish().await;
}

#[tokio::test]
async fn the_filters_of_nomads_cli_find_the_parents() {
    let rig = Rig::start().await;
    rig.run(parent("a", "ParameterizedJob", json!({}))).await;
    rig.run(parent("b", "Periodic", json!({ "Specs": ["0 0 1 1 * 2099"] }))).await;
    rig.put("/v1/job/a/dispatch/payload", json!("any bytes")).await.says(200, "a/dispatch-");
    rig.put("/v1/job/b/periodic/force", json!({})).await.says(200, "b/periodic-");

    assert_eq!(ids(&rig, "").await.len(), 4);
    assert_eq!(ids(&rig, "filter=ParentID+%3D%3D+%22%22+and+ParameterizedJob+is+not+nil").await, ["a"]);
    assert_eq!(ids(&rig, "filter=Periodic+is+not+nil&per_page=1").await, ["b"]);
    rig.finish().await;
}

#[tokio::test]
async fn a_purge_names_the_childrens_allocations_as_stopping() {
    let rig = Rig::start().await;
    Agent::join(&rig).await;
    rig.run(parent("a", "ParameterizedJob", json!({}))).await;
    let child: api::DispatchResponse = rig.put("/v1/job/a/dispatch", json!({})).await.json();
    let id = rig.placed(&child.dispatched_job_id, 1).await.remove(0).id;

    let purged: api::DeregisterResponse = rig.delete("/v1/job/a?purge=true").await.json();
    assert_eq!(purged.stopping_alloc_ids, [id.as_str()]);
    rig.get("/v1/allocations?job=a&children=true").await.says(200, &id);
    assert_eq!(rig.get("/v1/allocations?job=a").await.text, "[]");
    rig.get(&format!("/v1/job/{}/why", child.dispatched_job_id)).await.says(200, r#""Topic":"stop""#);
    rig.finish().await;
}
