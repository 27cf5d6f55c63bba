//! Mistakes get one clear message and the right exit code, before anything is sent or started.

use std::{io, process::Stdio};

use tempfile::tempdir;

use crate::support::{
    command::{Run, drover, example, write},
    mock::{Mock, Nobody},
};

#[test]
fn a_usage_error_is_not_taken_for_an_unplaced_job_or_a_plan_with_changes() {
    let nobody = Nobody::new();
    drover(&nobody.address, &["run"]).run().exits(1).complains("<FILE>");
    drover(&nobody.address, &["statsu"]).run().exits(1).complains("status");
    drover(&nobody.address, &["run", "--var", "x", "f"]).run().exits(1).complains("NAME=VALUE");
    drover(&nobody.address, &["plan", "--no-such-flag"]).run().exits(255);
    drover(&nobody.address, &["--help"]).run().exits(0).prints("promote");
}

#[test]
fn a_bad_job_file_is_never_sent() {
    let (mock, folder) = (Mock::always(""), tempdir().unwrap());
    let run = |file: &str| drover(&mock.address, &["run", file]);
    let missing = folder.path().join("missing.nomad");
    run(missing.to_str().unwrap()).run().exits(1).complains("can't read").complains("missing.nomad");
    run(folder.path().to_str().unwrap()).run().exits(1).complains("can't read");
    run(write(folder.path(), "binary.nomad", [0xff, 0, 0x80]).to_str().unwrap())
        .run()
        .exits(1)
        .complains("error");
    run("-")
        .run_with_input("job \"a\" {\n  gruop \"g\" {}\n}\n")
        .exits(1)
        .complains("<stdin>:2")
        .complains("group");
    run("-").run().exits(1).complains("error");
    assert_eq!(mock.requests(), [""; 0]);
}

#[test]
fn a_bad_address_is_quoted_back() {
    drover("not an address", &["status"])
        .run()
        .exits(1)
        .complains("\"not an address\" is not a server's address");
}

#[test]
fn a_config_file_may_hold_only_known_keys_with_good_values() {
    let (nobody, folder) = (Nobody::new(), tempdir().unwrap());
    let start = |role: &str, text: &str| {
        let file = write(folder.path(), "config.toml", text);
        drover(&nobody.address, &[role, "--config", file.to_str().unwrap()]).run().exits(1)
    };
    start("server", "heartbeat = '1s'").complains("unknown field `heartbeat`").complains("heartbeat-grace");
    start("server", "gc-interval = 'soon'").complains("line 1").complains("soon");
    start("server", "").complains("--data-dir is needed");
    start("agent", "dynamic-ports = '9-1'").complains("not a port range");
    start("agent", "data-dir = 'data'").complains("--servers is needed");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let mut command = drover(&Nobody::new().address, &["validate", &example("")]);
    let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
