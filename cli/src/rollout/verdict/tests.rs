use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;
use crate::client::Indexed;

/// Version 1 was submitted at this index.
const SINCE: u64 = 10;

fn part<T: DeserializeOwned>(value: Value) -> Indexed<T> {
    Indexed { value: serde_json::from_value(value).unwrap(), index: 0 }
}

fn view(count: u64, deployments: Value, allocations: Value) -> View {
    let job = json!({"Version": 1, "JobModifyIndex": SINCE, "TaskGroups": [{"Name": "web", "Count": count}]});
    View {
        job: Some(part(job)),
        deployments: part(deployments),
        allocations: part(allocations),
        ..View::default()
    }
}

fn deployment(status: &str, groups: Value) -> Value {
    json!([{
        "JobVersion": 1, "JobSpecModifyIndex": SINCE, "ModifyIndex": 20, "Status": status,
        "TaskGroups": groups,
    }])
}

fn allocation(version: u64, desired: &str, status: &str) -> Value {
    json!({"TaskGroup": "web", "JobVersion": version, "DesiredStatus": desired, "ClientStatus": status})
}

#[test]
fn a_rollout_has_not_ended_until_what_it_replaced_has_stopped() {
    let with_old = |status| {
        let allocations = json!([allocation(1, "run", "running"), allocation(0, "stop", status)]);
        judge(&view(1, deployment("successful", json!({})), allocations), SINCE)
    };
    assert_eq!(with_old("running"), None);
    assert_eq!(with_old("complete"), Some(Verdict::Running));
}

#[test]
fn promotion_is_asked_for_only_when_nothing_else_can_move() {
    let canary = |healthy, auto| {
        json!({
            "DesiredCanaries": 1, "DesiredTotal": 3, "HealthyAllocs": healthy,
            "AutoPromote": auto,
        })
    };
    let plain = |healthy| json!({"DesiredTotal": 2, "HealthyAllocs": healthy});
    let with = |groups| judge(&view(3, deployment("running", groups), json!([])), SINCE);
    assert_eq!(with(json!({"a": canary(0, false)})), None);
    assert_eq!(with(json!({"a": canary(1, true)})), None);
    assert_eq!(with(json!({"a": canary(1, false), "b": plain(1)})), None);
    assert_eq!(with(json!({"a": canary(1, false), "b": plain(2)})), Some(Verdict::AwaitsPromotion));
    assert_eq!(with(json!({"a": canary(1, false), "b": canary(1, true)})), Some(Verdict::AwaitsPromotion));
}

#[test]
fn an_old_blocked_evaluation_counts_only_once_the_scheduler_has_seen_the_change() {
    let with_own = |status| {
        let blocked = json!({"Status": "blocked", "FailedTGAllocs": {"web": {}}});
        let evaluations = part(json!([blocked, {"Status": status, "CreateIndex": SINCE}]));
        judge(&View { evaluations, ..view(1, json!([]), json!([])) }, SINCE)
    };
    assert_eq!(with_own("pending"), None);
    assert_eq!(with_own("complete"), Some(Verdict::Unplaced));
}

#[test]
fn without_a_deployment_the_allocations_decide() {
    let with = |count, allocations| judge(&view(count, json!([]), allocations), SINCE);
    assert_eq!(with(0, json!([])), Some(Verdict::Running));
    assert_eq!(with(1, json!([allocation(0, "run", "running")])), None);
    assert_eq!(with(1, json!([allocation(1, "run", "pending")])), None);
    assert_eq!(with(1, json!([allocation(1, "run", "running")])), Some(Verdict::Running));
    assert_eq!(with(1, json!([allocation(1, "run", "failed")])), Some(Verdict::TaskFailed));
}

#[test]
fn a_rollback_is_told_apart_from_someone_elses_edit() {
    let with_job_changed_at = |index: u64| {
        let job = Some(part(json!({"Version": 2, "JobModifyIndex": index})));
        judge(&View { job, ..view(1, deployment("failed", json!({})), json!([])) }, SINCE)
    };
    assert_eq!(
        with_job_changed_at(20),
        Some(Verdict::Reverting { version: 1, cause: String::new(), index: 20 })
    );
    assert_eq!(with_job_changed_at(21), Some(Verdict::Superseded));
    assert_eq!(judge(&View::default(), SINCE), Some(Verdict::Stopped));
}

#[test]
fn batch_and_system_jobs_are_judged_by_what_is_unfilled_and_not_by_their_count() {
    let with = |kind, status, unfilled: u64, index, allocations| {
        let job = json!({"Type": kind, "Version": 1, "Status": status, "Unfilled": unfilled});
        judge(&View { job: Some(Indexed { index, ..part(job) }), ..view(1, json!([]), allocations) }, SINCE)
    };
    let one = |status| json!([allocation(1, "run", status)]);
    assert_eq!(with("system", "running", 1, 0, one("running")), None);
    assert_eq!(with("system", "running", 0, 0, one("pending")), None);
    assert_eq!(with("system", "running", 0, 1, one("running")), None, "the allocations are out of date");
    assert_eq!(with("system", "running", 0, 0, one("running")), Some(Verdict::Running));
    assert_eq!(with("batch", "pending", 1, 0, one("failed")), Some(Verdict::TaskFailed));
    assert_eq!(with("batch", "dead", 0, 0, json!([])), Some(Verdict::Finished));
    assert_eq!(with("batch", "dead", 1, 0, json!([])), Some(Verdict::TaskFailed));
}
