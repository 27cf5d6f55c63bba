//! `file()` and its like.

use std::fs;

use drover_jobspec::{Folder, Options, Source, read};
use serde_json::json;

use crate::{assert_errors, holding, value_in};

#[test]
fn files_are_read_from_the_folder_that_the_caller_gives() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("conf/deep")).unwrap();
    for name in ["conf/a.yml", "conf/b.txt", "conf/deep/c.yml"] {
        fs::write(folder.path().join(name), "${kept}").unwrap();
    }
    let home = folder.path().to_str().unwrap();
    let files = Folder::new(home);
    let options =
        Options { files: Some(&files), env: vec![("HOME".into(), home.into())], ..Options::default() };
    let cases = [
        (r#"[file("conf/a.yml"), filebase64("~/conf/a.yml")]"#, json!(["${kept}", "JHtrZXB0fQ=="])),
        (r#"[fileexists("conf/a.yml"), fileexists("nope")]"#, json!([true, false])),
        (r#"fileset(".", "conf/*.{yml,txt}")"#, json!(["conf/a.yml", "conf/b.txt"])),
        (r#"fileset("conf", "**/[a-c].yml")"#, json!(["a.yml", "deep/c.yml"])),
        (r#"[abspath("conf/../x"), pathexpand("~/x")]"#, json!([format!("{home}/x"), format!("{home}/x")])),
    ];
    for (expression, wanted) in cases {
        let read = read(Source { name: "job", bytes: holding(expression).as_bytes() }, &options).unwrap();
        assert_eq!(value_in(&read.job), wanted, "{expression}");
    }
}

#[test]
fn without_a_folder_no_function_looks_at_the_host() {
    let calls = [
        "file(\"Cargo.toml\")",
        "filebase64(\"Cargo.toml\")",
        "fileexists(\"Cargo.toml\")",
        "fileset(\".\", \"*\")",
        "abspath(\".\")",
        "pathexpand(\"~\")",
    ];
    assert_errors(&calls.map(|call| (call, "a server never reads files")));
}
