//! `drover audit` against mock servers that hold the records of a broken cluster.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::{SystemTime, UNIX_EPOCH},
};

use axum::{
    Json,
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::support::{
    command::{Ran, Run, drover},
    mock::Mock,
};

/// One job of count 2 and canary 2, which runs as it should. Tests add what is wrong.
#[derive(Clone)]
struct Records {
    jobs: Vec<Value>,
    deployments: Vec<Value>,
    allocations: Vec<Value>,
    services: Vec<Value>,
    /// Drover if there is one, and Nomad if not.
    holdings: Option<Value>,
}

fn with(mut record: Value, changes: Value) -> Value {
    record.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    record
}

fn job(id: &str) -> Value {
    let group = json!({
        "Name": "g", "Count": 2, "Update": {"Canary": 2},
        "Tasks": [{"KillTimeout": 5_000_000_000_u64}],
    });
    json!({
        "ID": id, "Namespace": "shop", "Type": "service", "CreateIndex": 5, "Meta": null,
        "TaskGroups": [group],
    })
}

fn allocation(id: &str, desired: &str, status: &str) -> Value {
    json!({
        "ID": id, "Namespace": "shop", "JobID": "web", "JobType": "service", "TaskGroup": "g",
        "Name": "web.g[0]", "NodeID": "n1", "DesiredStatus": desired, "ClientStatus": status, "ModifyTime": 1,
        "TaskStates": if status == "running" { json!({"t": {"State": "running"}}) } else { Value::Null },
    })
}

fn deployment(id: &str, job: &str, status: &str, index: u64) -> Value {
    json!({
        "ID": id, "Namespace": "shop", "JobID": job, "Status": status,
        "CreateIndex": index, "JobCreateIndex": 5,
    })
}

fn service(id: &str, allocation: &str) -> Value {
    json!({
        "ID": id, "ServiceName": "web", "Namespace": "shop", "AllocID": allocation,
        "Address": "192.0.2.1", "Port": 80,
    })
}

fn holding(allocation: &str, processes: u32) -> Value {
    json!({
        "AllocID": allocation, "Folder": true, "Tasks": [{"Task": "t",
        "Cgroup": processes > 0, "Processes": processes}],
    })
}

fn just_now() -> Value {
    json!({"ModifyTime": SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos() as u64})
}

impl Records {
    fn healthy() -> Self {
        Self {
            jobs: vec![job("web")],
            deployments: vec![
                deployment("d0", "web", "successful", 6),
                deployment("d1", "web", "running", 9),
            ],
            allocations: vec![allocation("a1", "run", "running"), allocation("old", "stop", "complete")],
            services: vec![service("s1", "a1")],
            holdings: None,
        }
    }

    fn answer(&self, request: &Request) -> Response {
        // Everything is outside the default namespace, and is hidden from a read that forgets that.
        let query = request.uri().query().unwrap_or_default();
        let visible = query.contains("namespace=*") || query.contains("namespace=shop");
        let body = match request.uri().path() {
            "/v1/status/leader" => Some(json!("127.0.0.1:4647")),
            "/v1/nodes" => Some(json!([{"ID": "n1", "Name": "worker", "Status": "ready"}])),
            "/v1/client/inventory" => {
                self.holdings.as_ref().filter(|all| all.is_array()).map(|all| json!({"Holdings": all}))
            }
            _ if !visible => Some(json!([])),
            "/v1/jobs" => Some(json!(self.jobs)),
            "/v1/deployments" => Some(json!(self.deployments)),
            "/v1/allocations" => Some(json!(self.allocations)),
            "/v1/services" => {
                Some(json!([{"Namespace": "shop", "Services": [{"ServiceName": "web", "Tags": null}]}]))
            }
            "/v1/service/web" => Some(json!(self.services)),
            path => self.jobs.iter().find(|job| path.strip_prefix("/v1/job/") == job["ID"].as_str()).cloned(),
        };
        match (body, &self.holdings) {
            (None, _) => (StatusCode::NOT_FOUND, "not found").into_response(),
            (Some(body), None) => Json(body).into_response(),
            (Some(body), Some(_)) => ([("x-drover-version", "0")], Json(body)).into_response(),
        }
    }

    fn audit(self, flags: &[&str]) -> Ran {
        let mock = Mock::start(move |request| self.answer(request));
        let mut ran = drover(&mock.address, &["audit"]).args(flags).run();
        let writes: Vec<_> =
            mock.requests().into_iter().filter(|request| !request.starts_with("GET ")).collect();
        assert_eq!(writes, [""; 0], "an audit must only read");
        ran.stdout = ran.stdout.replace(&mock.address, "MOCK");
        ran
    }

    /// Each as `kind subject`, and its command if it has one.
    fn findings(self) -> Vec<String> {
        let report = self.audit(&["--json"]).exits(1).json();
        let words = |finding: &Value| {
            let words = ["Kind", "Subject", "Command"].map(|field| finding[field].as_str());
            words
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" ")
                .replace("-address=MOCK -namespace=shop", "..")
        };
        report["Findings"].as_array().unwrap().iter().map(words).collect()
    }
}

#[test]
fn a_healthy_cluster_and_its_ordinary_history_give_no_finding() {
    let mut records = Records::healthy();
    let nodeless = |allocation| with(allocation, json!({"NodeID": "gone"}));
    records.allocations.extend([
        with(allocation("stopping", "stop", "running"), just_now()),
        with(allocation("purged", "stop", "complete"), json!({"JobID": "purged"})),
        with(nodeless(allocation("lost", "stop", "lost")), just_now()),
        with(nodeless(allocation("batch", "run", "failed")), json!({"JobType": "batch"})),
    ]);
    records.audit(&[]).exits(0).prints("No findings");
}

#[test]
fn a_service_whose_allocation_was_collected_or_has_ended_is_found() {
    let mut records = Records::healthy();
    records.services.extend([service("s2", "collected"), service("s3", "old")]);
    assert_eq!(
        records.findings(),
        [
            "orphaned-service s2 nomad service delete .. web s2",
            "orphaned-service s3 nomad service delete .. web s3"
        ]
    );
}

#[test]
fn a_group_that_ignored_the_stop_of_its_job_is_found() {
    let mut records = Records::healthy();
    records.jobs = vec![with(job("web"), json!({"Stop": true}))];
    records.deployments.clear();
    records.allocations.push(allocation("deaf", "stop", "running"));
    assert_eq!(records.findings(), ["overdue-stop deaf", "orphaned-allocation a1 nomad alloc stop .. a1"]);
}

#[test]
fn an_old_version_that_runs_on_after_a_promotion_is_found() {
    let mut records = Records::healthy();
    records.allocations.push(allocation("replaced", "stop", "running"));
    records
        .audit(&[])
        .exits(1)
        .prints("allocation replaced (web.g[0] on worker) was told to stop, and is still running");
}

#[test]
fn deployments_that_run_on_without_their_job_are_found() {
    let mut records = Records::healthy();
    let reverting = json!({"TaskGroups": {"g": {"AutoRevert": true}}});
    records.deployments.extend([
        deployment("jobless", "collected", "running", 2),
        deployment("passed", "web", "paused", 7),
        with(deployment("risky", "web", "running", 8), reverting),
    ]);
    assert_eq!(
        records.findings(),
        [
            "orphaned-deployment jobless nomad deployment fail .. jobless",
            "orphaned-deployment passed nomad deployment fail .. passed",
            "orphaned-deployment risky",
        ]
    );
}

#[test]
fn failures_on_vanished_nodes_and_their_needless_replacements_are_found() {
    let mut records = Records::healthy();
    records.allocations.push(with(allocation("ghost", "run", "failed"), json!({"NodeID": "gone"})));
    records.allocations.extend(["a2", "a3", "a4", "a5"].map(|id| allocation(id, "run", "running")));
    assert_eq!(
        records.findings(),
        [
            "stranded-allocation ghost nomad job stop -purge .. web && nomad system gc -address=MOCK",
            "surplus-allocations web.g nomad job eval .. web",
        ]
    );
}

#[test]
fn names_stay_text_in_the_terminal_and_in_commands() {
    let mut records = Records::healthy();
    records.services.push(with(service("it's; $(x)", "collected"), json!({"Address": "\u{1b}[2J"})));
    let ran = records.audit(&[]).exits(1).prints(r"web 'it'\''s; $(x)'").prints(r"\u{1b}[2J");
    assert!(!ran.stdout.contains('\u{1b}'));
}

#[test]
fn what_a_second_look_does_not_confirm_is_not_reported() {
    let looks = AtomicU64::new(0);
    let mock = Mock::start(move |request| {
        let look = looks.fetch_add((request.uri().path() == "/v1/services").into(), Ordering::SeqCst);
        let mut records = Records::healthy();
        records.services.push(service(&format!("passing-{look}"), "old"));
        records.answer(request)
    });
    drover(&mock.address, &["audit"]).run().exits(0);
    assert_eq!(mock.requests().iter().filter(|request| request.contains("/v1/services")).count(), 2);
}

#[test]
fn a_drover_host_is_compared_with_what_is_declared() {
    let mut records = Records::healthy();
    records.holdings = Some(json!([holding("a1", 1), holding("old", 0)]));
    records.clone().audit(&[]).exits(0).prints("1 host");

    records
        .allocations
        .push(with(allocation("slow", "stop", "running"), json!({"StopOverdue": "a busy mount"})));
    records.holdings =
        Some(json!([holding("a1", 0), holding("old", 2), holding("stray", 0), holding("slow", 1)]));
    assert_eq!(
        records.findings(),
        [
            "overdue-stop slow",
            "undeclared-on-host n1/old",
            "undeclared-on-host n1/stray",
            "missing-task a1/t"
        ]
    );
}

#[test]
fn an_agent_that_cannot_be_asked_is_a_finding() {
    let records = Records { holdings: Some(Value::Null), ..Records::healthy() };
    assert_eq!(records.findings(), ["unreachable-agent n1"]);
}
