//! What templates can see, and a record of what they wanted to.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::{Mutex, MutexGuard, PoisonError},
};

use drover_jobspec::{
    Labels,
    runtime::{Finding, Query},
};
use gotmpl::Value;

use super::arguments::{Arguments, Outcome, list, map};

type ReadFile = Box<dyn Fn(&str) -> io::Result<String> + Send + Sync>;

pub(crate) struct World {
    environment: Labels,
    findings: BTreeMap<Query, Finding>,
    read_file: ReadFile,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    queries: BTreeSet<Query>,
    missing: Option<String>,
    scratch: BTreeMap<String, Value>,
}

impl World {
    pub(crate) fn new(environment: Labels, findings: Vec<(Query, Finding)>, read_file: ReadFile) -> Self {
        Self { environment, findings: findings.into_iter().collect(), read_file, notes: Mutex::default() }
    }

    /// What has been asked for so far, and the first variable that was needed and does not exist.
    pub(crate) fn needs(&self) -> (BTreeSet<Query>, Option<String>) {
        let notes = self.notes();
        (notes.queries.clone(), notes.missing.clone())
    }

    pub(crate) fn knows(&self, queries: &BTreeSet<Query>) -> bool {
        queries.iter().all(|query| self.findings.contains_key(query))
    }

    /// `None` until the servers have been asked. Rendering goes on, to learn what else to ask them.
    pub(super) fn find(&self, query: Query) -> Result<Option<&Finding>, String> {
        let finding = self.findings.get(&query);
        self.notes().queries.insert(query);
        match finding {
            Some(Finding::Forbidden(paths)) => {
                Err(format!("this task may read only the variables {}", paths.join(", ")))
            }
            other => Ok(other),
        }
    }

    pub(super) fn note_missing(&self, path: &str) {
        self.notes().missing.get_or_insert_with(|| path.to_owned());
    }

    pub(super) fn variable(&self, name: &str) -> &str {
        self.environment.get(name).map_or("", String::as_str)
    }

    pub(super) fn call(&self, name: &str, given: Arguments<'_>) -> Outcome {
        let text = |at| given.text(at);
        Ok(Some(match name {
            "mustEnv" if self.variable(text(0)?).is_empty() => {
                return Err(format!("{} is not set", text(0)?));
            }
            "env" | "mustEnv" => self.variable(text(0)?).into(),
            "envOrDefault" => self.environment.get(text(0)?).map_or(text(1)?, String::as_str).into(),
            "file" => {
                let path = text(0)?;
                (self.read_file)(path)
                    .map_err(|error| format!("can't read {path:?} in the allocation's folder: {error}"))?
                    .into()
            }
            "fileExists" => Value::Bool((self.read_file)(text(0)?).is_ok()),
            "timestamp" => timestamp(text(0).unwrap_or("2006-01-02T15:04:05Z07:00")).into(),
            "scratch" => self.scratch(text(0)?, text(1)?, given)?,
            _ => return Ok(None),
        }))
    }

    fn scratch(&self, method: &str, key: &str, given: Arguments<'_>) -> Result<Value, String> {
        let pad = &mut self.notes().scratch;
        let mut entries = match pad.get(key) {
            Some(Value::Map(entries)) => BTreeMap::clone(entries),
            _ => BTreeMap::new(),
        };
        let value = match method {
            "Key" => return Ok(Value::Bool(pad.contains_key(key))),
            "Get" => return Ok(pad.get(key).cloned().unwrap_or(Value::Nil)),
            "MapValues" => return Ok(list(entries.into_values())),
            "Set" => given.any(2)?.clone(),
            "SetX" => pad.get(key).unwrap_or(given.any(2)?).clone(),
            "MapSet" | "MapSetX" => {
                if method == "MapSet" || !entries.contains_key(given.text(2)?) {
                    entries.insert(given.text(2)?.into(), given.any(3)?.clone());
                }
                map(entries.into_iter().map(|(key, value)| (key.to_string(), value)))
            }
            _ => return Err(format!("it has no method {method}")),
        };
        pad.insert(key.to_owned(), value);
        Ok("".into())
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The time in UTC, in one of Go's layouts.
fn timestamp(layout: &str) -> String {
    const PARTS: [(&str, &str); 14] = [
        ("%", "%%"),
        ("Z07:00", "Z"),
        ("-07:00", "%:z"),
        ("-0700", "%z"),
        ("2006", "%Y"),
        ("January", "%B"),
        ("Jan", "%b"),
        ("Mon", "%a"),
        ("MST", "UTC"),
        ("01", "%m"),
        ("02", "%d"),
        ("15", "%H"),
        ("04", "%M"),
        ("05", "%S"),
    ];
    let format = if layout == "unix" {
        "%s".to_owned()
    } else {
        PARTS.iter().fold(layout.to_owned(), |text, (go, c)| text.replace(go, c))
    };
    jiff::fmt::strtime::format(format, jiff::Timestamp::now()).unwrap_or_default()
}
