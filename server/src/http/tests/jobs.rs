use axum::http::Method;
use drover_jobspec::DiffKind;
use drover_proto::api;
use serde_json::{Value, json};

use super::{Rig, agent::Agent, job, send};

#[tokio::test]
async fn a_parsed_file_can_be_registered_and_reads_back_the_same() {
    let rig = Rig::start().await;
    let text = r#"
        variable "copies" {}
        job "team/shop" {
          group "web" {
            count = var.copies
            task "main" {
              driver = "raw_exec"
              config { command = "/bin/true" }
            }
          }
        }"#;
    let parsed = rig.put("/v1/jobs/parse", json!({ "JobHCL": text, "Variables": "copies = 3" })).await;
    let registered = rig.run(parsed.json()).await;

    for path in ["/v1/job/team/shop", "/v1/job/team%2Fshop?pretty&stale"] {
        let read: api::JobDetail = rig.get(path).await.json();
        assert_eq!(read.spec.task_groups, parsed.json::<api::JobDetail>().spec.task_groups);
        assert_eq!((read.spec.datacenters.join(","), read.spec.node_pool.as_str()), ("*".into(), "default"));
        assert_eq!((read.spec.task_groups[0].count, read.standing.job_modify_index), (3, registered.index));
    }
    let again = rig.run(rig.get("/v1/job/team/shop").await.json()).await;
    assert_eq!((again.job_modify_index, again.warnings.as_str()), (registered.index, ""));
    assert_eq!(rig.get("/v1/job/team/shop/summary").await.json::<api::JobSummary>().job_id, "team/shop");
    rig.finish().await;
}

#[tokio::test]
async fn parsing_reads_none_of_the_servers_files() {
    let rig = Rig::start().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = format!("job \"a\" {{\n meta {{\n x = file({:?})\n }}\n}}", file.path());
    rig.put("/v1/jobs/parse", json!({ "JobHCL": text })).await.says(400, "file");
    rig.finish().await;
}

#[tokio::test]
async fn a_request_may_be_a_post_with_nulls_and_names_in_any_case() {
    let rig = Rig::start().await;
    let body = json!({ "job": job("shop", 0, "1"), "enforceindex": true, "JOBMODIFYINDEX": null });
    let post = || send(rig.request(Method::POST, "/v1/job/shop", body.to_string()));
    let first: api::RegisterResponse = post().await.json();
    post()
        .await
        .says(409, &format!("Enforcing job modify index 0: the job's modify index is {}", first.index));
    rig.finish().await;
}

#[tokio::test]
async fn versions_show_what_changed_and_can_be_reverted_to() {
    let rig = Rig::start().await;
    rig.run(job("shop", 2, "1")).await;
    rig.put("/v1/jobs", json!({ "Job": job("shop", 5, "2"), "PreserveCounts": true }))
        .await
        .says(200, "EvalID");
    let revert =
        |prior: u64| rig.put("/v1/job/shop/revert", json!({ "JobVersion": 0, "EnforcePriorVersion": prior }));
    revert(7).await.says(409, "at version 1");
    revert(1).await.says(200, "EvalID");
    rig.delete("/v1/job/shop").await.says(200, "EvalID");

    let history: api::JobVersions = rig.get("/v1/job/shop/versions?diffs=true").await.json();
    let told = |job: &api::JobDetail| {
        let group = &job.spec.task_groups[0];
        format!("v{} count {} release {}", job.standing.version, group.count, group.tasks[0].env["RELEASE"])
    };
    let expected =
        ["v3 count 2 release 1", "v2 count 2 release 1", "v1 count 2 release 2", "v0 count 2 release 1"];
    assert_eq!(history.versions.iter().map(told).collect::<Vec<_>>(), expected);
    let diffs = history.diffs.unwrap();
    assert_eq!(diffs.len(), 3);
    assert!(diffs[0].fields.iter().any(|field| field.name == "Stop" && field.new == "true"));
    assert!(diffs[1].task_groups[0].tasks[0].fields.iter().any(|field| field.old == "2" && field.new == "1"));
    rig.finish().await;
}

#[tokio::test]
async fn a_plan_forecasts_and_changes_nothing() {
    let rig = Rig::start().await;
    let plan = async |job: Value| -> api::PlanResponse {
        rig.put("/v1/job/shop/plan", json!({ "Job": job, "Diff": true })).await.json()
    };
    let fresh = plan(job("shop", 2, "1")).await;
    assert_eq!((fresh.job_modify_index, fresh.annotations.groups["web"].place), (0, 2));
    assert_eq!(fresh.failed_groups.unwrap()["web"].coalesced_failures, 1);
    rig.get("/v1/job/shop").await.says(404, "job not found");

    Agent::join(&rig).await;
    let index = rig.run(job("shop", 2, "1")).await.job_modify_index;
    rig.placed("shop", 2).await;
    let edit = plan(job("shop", 2, "2")).await;
    assert_eq!((edit.job_modify_index, edit.failed_groups), (index, None));
    let diff = edit.diff.unwrap();
    assert_eq!((diff.kind, diff.task_groups[0].updates["create/destroy update"]), (DiffKind::Edited, 2));
    rig.finish().await;
}

#[tokio::test]
async fn work_that_fits_nowhere_says_why() {
    let rig = Rig::start().await;
    Agent::join(&rig).await;
    let mut big = job("big", 1, "1");
    big["TaskGroups"][0]["Tasks"][0]["Resources"] = json!({ "MemoryMB": 64_000 });
    let path = format!("/v1/evaluation/{}?related=true", rig.run(big).await.eval_id);

    let done = rig.until(&path, |evaluation: &api::Evaluation| evaluation.status.has_ended()).await;
    assert_eq!(done.failed_groups["web"].dimension_exhausted, [("memory".into(), 1)].into());
    assert_eq!(done.related_evals[0].id, done.blocked_eval);
    let blocked: Vec<api::Evaluation> = rig.get("/v1/evaluations?status=blocked&job=big").await.json();
    assert_eq!(blocked, done.related_evals);
    let listed: Vec<api::JobStub> = rig.get("/v1/jobs").await.json();
    assert_eq!((listed[0].status, listed[0].job_summary.summary["web"].queued), (api::JobStatus::Pending, 1));
    rig.finish().await;
}

#[tokio::test]
async fn lists_keep_to_a_namespace_and_a_prefix() {
    let rig = Rig::start().await;
    let submit = || rig.put("/v1/jobs?namespace=team", json!({ "Job": job("shed", 0, "1") }));
    submit().await.says(400, "does not exist");
    rig.put("/v1/namespace", json!({ "Name": "team", "Capabilities": null })).await.says(200, "");
    submit().await.says(200, "EvalID");
    rig.run(job("shop", 0, "1")).await;
    rig.run(job("till", 0, "1")).await;

    let ids = async |query: &str| -> Vec<String> {
        let listed: Vec<api::JobStub> = rig.get(&format!("/v1/jobs?{query}")).await.json();
        listed.into_iter().map(|stub| stub.id).collect()
    };
    assert_eq!(ids("").await, ["shop", "till"]);
    assert_eq!(ids("namespace=team").await, ["shed"]);
    assert_eq!(ids("namespace=*&prefix=sh").await, ["shop", "shed"]);

    rig.delete("/v1/namespace/team").await.says(400, "non-terminal jobs");
    rig.delete("/v1/job/shed?namespace=team&purge=true").await.says(200, "");
    rig.delete("/v1/namespace/team").await.says(200, "");
    rig.get("/v1/namespace/team").await.says(404, "not found");
    rig.finish().await;
}
