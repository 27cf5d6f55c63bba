//! How to make a periodic or parameterized job run.

use crate::{
    client::{DeclaredJob, JobName, Target},
    terminal::{Line, Tone},
};

/// `None` for any other job, and for one that is stopped.
pub(crate) fn advice(job: &DeclaredJob, name: &JobName, target: &Target) -> Option<Line> {
    let command = match job.parameters() {
        Some(parameters) => {
            let meta: Vec<_> =
                parameters.meta_required.iter().map(|key| format!("--meta={key}=VALUE")).collect();
            let verb: Vec<_> = ["dispatch"].into_iter().chain(meta.iter().map(String::as_str)).collect();
            target.command_for(&verb, name) + if parameters.payload == "required" { " FILE" } else { "" }
        }
        None => target.command_for(&["launch"], name),
    };
    (job.is_parent() && !job.standing.stop)
        .then(|| Line::plain("To run it now: ").and(Tone::Command, command))
}
