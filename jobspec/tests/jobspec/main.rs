//! Tests of the crate through its public interface. They share one binary, since linking is slow.
#![cfg(test)]

mod changes;
mod corpus;
mod encodings;
mod environment;
mod expressions;
mod files;
mod functions;
mod hcl1;
mod json;
mod limits;
mod messages;
mod properties;
mod reading;
mod validation;
mod variables;

use drover_jobspec::{Diagnostics, Job, Options, Read, Source, read};
use serde_json::Value;

/// A job that runs as it is, with more text in its job, group and task blocks.
fn file(in_job: &str, in_group: &str, in_task: &str) -> String {
    let task =
        format!("task \"t\" {{\ndriver = \"raw_exec\"\nconfig {{ command = \"/bin/true\" }}\n{in_task}\n}}");
    format!("job \"j\" {{\n{in_job}\ngroup \"g\" {{\n{in_group}\n{task}\n}}\n}}\n")
}

fn try_read(text: impl AsRef<[u8]>) -> Result<Read, Diagnostics> {
    read(Source { name: "app.nomad", bytes: text.as_ref() }, &Options::default())
}

fn job(in_job: &str, in_group: &str, in_task: &str) -> Job {
    file(in_job, in_group, in_task).parse().unwrap()
}

/// A file whose only task has `expression` in its `config`.
fn holding(expression: &str) -> String {
    format!("job \"j\" {{\ntask \"t\" {{\nconfig {{\nvalue = ({expression}\n)\n}}\n}}\n}}\n")
}

fn value_in(job: &Job) -> Value {
    job.task_groups[0].tasks[0].config.get("value").cloned().unwrap_or_default()
}

/// Each expression, and its value as JSON.
#[track_caller]
fn assert_values(cases: &[(&str, &str)]) {
    for (expression, json) in cases {
        let got = value_in(&holding(expression).parse().unwrap());
        assert_eq!(got, serde_json::from_str::<Value>(json).unwrap(), "{expression}");
    }
}

#[track_caller]
fn assert_says(diagnostics: &Diagnostics, words: &str) {
    assert!(diagnostics.to_string().contains(words), "wanted {words:?} in: {diagnostics:?}");
}

/// Each expression, and words of its error.
#[track_caller]
fn assert_errors(cases: &[(&str, &str)]) {
    for (expression, words) in cases {
        assert_says(&try_read(holding(expression)).expect_err(expression), words);
    }
}
