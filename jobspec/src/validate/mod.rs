//! Whether a job makes sense, and whether this release can run it.

mod group;
mod job;
mod mesh;
mod network;
mod place;
mod policy;
mod provision;
mod service;
mod support;
mod task;

use std::collections::BTreeSet;

pub(crate) use place::Origin;
use place::Place;

use crate::{
    Diagnostic, Diagnostics, Job,
    diagnostic::did_you_mean,
    limits::{MAX_MEMBERS, MAX_NAME_BYTES},
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Validation {
    /// The job is wrong, whatever runs it.
    pub errors: Diagnostics,
    /// The job relies on something that Drover does not do. There is one for each feature.
    pub refusals: Diagnostics,
    /// The job runs, and these settings have no effect.
    pub warnings: Diagnostics,
}

impl Validation {
    pub fn is_runnable(&self) -> bool {
        self.errors.is_empty() && self.refusals.is_empty()
    }
}

/// Needs no cluster, so it can't tell whether the job's namespace exists or whether it will fit.
pub fn validate(job: &Job) -> Validation {
    validate_from(job, None)
}

pub(crate) fn validate_from(job: &Job, origin: Option<Origin>) -> Validation {
    let mut checker = Checker { job, origin, found: Validation::default() };
    support::check(&mut checker);
    checker.job();
    let mut found = checker.found;
    for findings in [&mut found.errors, &mut found.refusals, &mut found.warnings] {
        findings.sort_by_line();
    }
    found
}

struct Checker<'a> {
    job: &'a Job,
    origin: Option<Origin<'a>>,
    found: Validation,
}

impl Checker<'_> {
    fn report(&mut self, at: Place, error: Diagnostic) {
        self.found.errors.push_with(|| at.mark(error, self.job, self.origin));
    }

    fn warn(&mut self, at: Place, finding: Diagnostic) {
        self.found.warnings.push_with(|| at.mark(finding.into_warning(), self.job, self.origin));
    }

    /// For a mistake that Nomad finds only when the task starts. It is an error if it is all that
    /// stands between the job and a node, and advice in a job that is refused anyway.
    fn doomed(&mut self, at: Place, error: Diagnostic) {
        if self.found.refusals.is_empty() { self.report(at, error) } else { self.warn(at, error) }
    }

    fn needs(&mut self, holds: bool, at: Place, message: &str) {
        if !holds {
            self.doomed(at, Diagnostic::error(message));
        }
    }

    fn error(&mut self, at: Place, message: impl AsRef<str>) {
        self.report(at, Diagnostic::error(message));
    }

    fn require(&mut self, holds: bool, at: Place, message: &str) {
        if !holds {
            self.error(at, message);
        }
    }

    fn at_least<T: PartialOrd + std::fmt::Display>(&mut self, at: Place, value: T, least: T) {
        if value < least {
            self.error(at, format!("`{}` must be at least {least}, not {value}", at.name()));
        }
    }

    fn within(&mut self, at: Place, value: i64, least: i64, most: i64) {
        if !(least..=most).contains(&value) {
            self.error(at, format!("`{}` must be from {least} to {most}, not {value}", at.name()));
        }
    }

    /// An empty word among `words` allows the field to be unset.
    fn one_of(&mut self, at: Place, word: &str, words: &[&str]) {
        outside(at, word, words).into_iter().for_each(|error| self.report(at, error));
    }

    fn needs_one_of(&mut self, at: Place, word: &str, words: &[&str]) {
        outside(at, word, words).into_iter().for_each(|error| self.doomed(at, error));
    }

    fn given(&mut self, at: Place, text: &str) {
        if text.is_empty() {
            self.error(at, format!("`{}` is missing", at.name()));
        }
    }

    /// Names end up in URLs, folder names, environments and terminals.
    fn name(&mut self, at: Place, what: &str, name: &str) {
        let problem = if name.is_empty() {
            "is missing".to_owned()
        } else if name.len() > MAX_NAME_BYTES {
            format!("is longer than the limit of {MAX_NAME_BYTES} bytes")
        } else if name.contains(char::is_control) {
            "can't hold a control character".to_owned()
        } else if name.split(['/', '\\']).any(|part| matches!(part, "" | "." | "..")) {
            "can't start or end with a slash, or have `.` or `..` as a part".to_owned()
        } else {
            return;
        };
        self.error(at, format!("{what} {problem}"));
    }

    fn few(&mut self, at: Place, what: &str, count: usize) {
        if count > MAX_MEMBERS {
            self.error(at, format!("{count} {what} are past the limit of {MAX_MEMBERS}"));
        }
    }

    /// Checks each item of a list field.
    fn each<T>(
        &mut self,
        at: Place,
        field: &'static str,
        items: &[T],
        mut check: impl FnMut(&mut Self, Place, &T),
    ) {
        for (index, item) in items.iter().enumerate() {
            check(self, at.item(field, index), item);
        }
    }

    fn unique<T>(&mut self, at: Place, field: &'static str, items: &[T], name: fn(&T) -> &String) {
        let mut seen = BTreeSet::new();
        for (index, item) in items.iter().enumerate() {
            self.require(seen.insert(name(item)), at.item(field, index), "this is defined twice");
        }
    }
}

fn outside(at: Place, word: &str, words: &[&str]) -> Option<Diagnostic> {
    (!words.contains(&word)).then(|| {
        let listed: Vec<_> =
            words.iter().filter(|word| !word.is_empty()).map(|word| format!("{word:?}")).collect();
        let message = format!("`{}` must be one of {}, not {word:?}", at.name(), listed.join(", "));
        Diagnostic::error(message)
            .maybe_help(did_you_mean(word, words.iter().copied()).filter(|_| !word.is_empty()))
    })
}

/// Whether a relative path leads out of the allocation's folder, from a task's folder inside it.
fn escapes(path: &str) -> bool {
    let step = |depth: usize, part| match part {
        ".." => depth.checked_sub(1),
        "" | "." => Some(depth),
        _ => Some(depth + 1),
    };
    path.split('/').try_fold(1, step).is_none()
}
