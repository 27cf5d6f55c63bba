//! What must hold for any bytes that are given as a job file.

use drover_jobspec::{DiffKind, Impact, Options, Source, Style, diff, impact, read, read_json};

/// Reading ends in a job or in a message, and a job survives a trip through the API unchanged.
pub fn exercise(bytes: &[u8]) {
    let read = match read(Source { name: "job", bytes }, &Options::default()) {
        Ok(read) => read,
        Err(errors) => return assert_printable(&errors.render(Style::Plain), true),
    };
    let validation = read.validate();
    for findings in [&read.notes, &validation.errors, &validation.refusals, &validation.warnings] {
        assert_printable(&findings.render(Style::Plain), false);
    }
    let job = &read.job;
    assert_eq!(diff(None, job, true).kind, DiffKind::Added);
    if validation.errors.is_empty() {
        let sent_back = read_json(&serde_json::to_value(job).unwrap()).unwrap().job;
        assert_eq!(diff(Some(job), &sent_back, false).kind, DiffKind::None);
        assert!(job.task_groups.iter().all(|group| impact(job, &sent_back, &group.name) == Impact::Nothing));
    }
}

fn assert_printable(text: &str, is_required: bool) {
    assert!(!(is_required && text.is_empty()), "a refusal must say why");
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}
