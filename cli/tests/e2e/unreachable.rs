//! Servers that are away, or are something else.

use std::sync::atomic::{AtomicU32, Ordering};

use axum::{Json, http::StatusCode, response::IntoResponse};
use serde_json::json;

use crate::support::{
    command::{Run, drover, example},
    mock::{Mock, Nobody},
};

fn every_command_fails(address: &str, message: &str) {
    let file = example("hello.nomad");
    let commands: [&[&str]; 10] = [
        &["run", &file],
        &["plan", &file],
        &["stop", "web"],
        &["promote", "web"],
        &["deployment", "fail", "web"],
        &["status"],
        &["status", "web"],
        &["logs", "web"],
        &["gc"],
        &["audit"],
    ];
    for command in commands {
        let ran = drover(address, command)
            .run()
            .exits(if command[0] == "plan" { 255 } else { 1 })
            .complains(message);
        assert_eq!((ran.stdout.as_str(), ran.stderr.matches("error: ").count()), ("", 1), "{ran:#?}");
    }
}

#[test]
fn an_unreachable_server_gets_one_message_that_names_it() {
    let nobody = Nobody::new();
    every_command_fails(&nobody.address, &format!("can't reach a server at {}", nobody.address));
}

#[test]
fn some_other_web_server_is_not_taken_for_an_empty_cluster() {
    for status in [StatusCode::OK, StatusCode::NOT_FOUND] {
        every_command_fails(
            &Mock::always((status, "<html>")).address,
            "does not answer like a Drover server",
        );
    }
}

#[test]
fn a_servers_refusal_is_passed_on_as_plain_text() {
    let mock = Mock::always((StatusCode::SERVICE_UNAVAILABLE, "no quorum\u{1b}[2J"));
    every_command_fails(&mock.address, r"no quorum\u{1b}[2J");
}

#[test]
fn the_next_address_is_tried_and_the_flag_beats_the_variable() {
    let (nobody, mock) = (Nobody::new(), Mock::always((StatusCode::SERVICE_UNAVAILABLE, "the second")));
    let both = format!("{},{}", nobody.address, mock.address);
    drover(&nobody.address, &["status", "--address", &both]).run().complains("the second");
    drover(&nobody.address, &["--address", &both, "status"]).run().complains("the second");
}

#[test]
fn gc_asks_nothing_of_nomad_which_has_no_dry_run() {
    let nomad = Mock::always(Json(json!([])));
    drover(&nomad.address, &["gc", "--dry-run"]).run().exits(1).complains("not a Drover server");
    assert!(nomad.requests().iter().all(|request| request.starts_with("GET /v1/nodes")));
}

#[test]
fn a_rollout_is_followed_through_an_election() {
    let reads = AtomicU32::new(0);
    let mock = Mock::start(move |request| match request.uri().path() {
        "/v1/jobs" => Json(json!({"Index": 7, "JobModifyIndex": 7})).into_response(),
        _ if reads.fetch_add(1, Ordering::SeqCst) < 3 => {
            (StatusCode::SERVICE_UNAVAILABLE, "no leader").into_response()
        }
        "/v1/job/hello" => Json(json!({"JobModifyIndex": 7})).into_response(),
        _ => Json(json!([])).into_response(),
    });
    let ran = drover(&mock.address, &["run", &example("hello.nomad")]).run().exits(0).prints("is running");
    assert_eq!(ran.stdout.matches("Trying again: no leader").count(), 1);
}
