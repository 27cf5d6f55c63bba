//! `drover validate`, which needs no server.

use std::{path::Path, process::Command};

use serde_json::json;
use tempfile::tempdir;

use crate::support::{
    command::{Run, drover, example, write},
    mock::Nobody,
};

const RUNS: &str = "driver = \"raw_exec\"\nconfig {\ncommand = \"true\"\n}";

fn job(task: &str) -> String {
    format!("job \"j\" {{\ngroup \"g\" {{\ntask \"t\" {{\n{task}\n}}\n}}\n}}\n")
}

fn validate(path: impl AsRef<Path>) -> Command {
    drover(&Nobody::new().address, &["validate", path.as_ref().to_str().unwrap()])
}

#[test]
fn the_examples_run_as_they_are_without_a_warning() {
    let ran = validate(example("")).run().exits(0).prints("files run as they are");
    assert!(!ran.stdout.contains("warning"), "{ran:#?}");
}

#[test]
fn a_folder_ends_in_a_tally_with_the_most_common_blocker_first() {
    let folder = tempdir().unwrap();
    let vault = job(&format!("{RUNS}\nvault {{}}"));
    for (name, text) in [
        ("fine.nomad", job(RUNS)),
        ("deep/er/secret.nomad.hcl", vault.clone()),
        ("secret.hcl", vault),
        ("broken.nomad", "job {".to_owned()),
        ("variables.hcl", "job = \"not one\"".to_owned()),
        ("package.json", "{}".to_owned()),
        (".git/hidden.nomad", job(RUNS)),
    ] {
        write(folder.path(), name, text);
    }
    validate(folder.path()).run().exits(1).prints("broken.nomad:1").prints("1 of 4 files runs as it is");
    let blockers = validate(folder.path()).arg("--json").run().exits(1).json()["Blockers"].take();
    assert!(blockers[0]["Name"].as_str().unwrap().contains("Vault"), "{blockers}");
    assert_eq!(
        [&blockers[0]["Files"], &blockers[1]["Files"], &blockers[2]],
        [&json!(2), &json!(1), &json!(null)]
    );
}

#[test]
fn a_folder_without_jobs_and_a_missing_file_do_not_pass() {
    let folder = tempdir().unwrap();
    validate(folder.path()).run().exits(1).complains("holds no job files");
    validate(folder.path().join("missing")).run().exits(1).prints("can't read");
}

#[test]
fn variables_come_from_flags_files_and_the_environment() {
    let folder = tempdir().unwrap();
    let text = format!("variable \"v\" {{}}\n{}", job(&RUNS.replace("\"true\"", "var.v")));
    let (file, values) = (write(folder.path(), "j.nomad", text), write(folder.path(), "v.hcl", "v = \"x\""));
    validate(&file).run().exits(1);
    validate(&file).args(["--var", "v=x"]).run().exits(0);
    validate(&file).arg("--var-file").arg(values).run().exits(0);
    validate(&file).env("NOMAD_VAR_v", "x").run().exits(0);
}

#[test]
fn a_job_reads_files_from_its_own_folder() {
    let folder = tempdir().unwrap();
    let file = write(folder.path(), "jobs/j.nomad", job(&RUNS.replace("\"true\"", "file(\"command\")")));
    write(folder.path(), "command", "true");
    validate(&file).current_dir(folder.path()).run().exits(1);
    write(folder.path(), "jobs/command", "true");
    validate(&file).current_dir(folder.path()).run().exits(0);
}
