//! Jobs in Nomad's JSON shape, read as Go reads them: names in any case, and `null` for unset.

mod locate;

use std::{collections::BTreeMap, fmt::Write};

use serde_json::{Map, Value};

use crate::{
    Diagnostic, Diagnostics, GoDuration, Job,
    diagnostic::{Document, did_you_mean},
    limits::MAX_VALUE_DEPTH,
    model::{
        draft::{Content, Draft},
        schema::{Block, Shape, Shaped},
    },
};
use locate::Located;

/// Fields that servers set, which a job fetched from one carries along.
const SET_BY_SERVERS: &[(&str, &[&str])] = &[
    ("Job", &["Status", "StatusDescription", "Stable", "Stop", "Version", "VersionTag", "SubmitTime"]),
    ("Job", &["CreateIndex", "ModifyIndex", "JobModifyIndex", "NomadTokenID", "ParentID", "Payload"]),
    ("Job", &["Dispatched", "DispatchIdempotencyToken", "ConsulNamespace", "VaultNamespace"]),
    ("Job", &["ConsulToken", "VaultToken"]),
    ("ScalingPolicy", &["ID", "Namespace", "CreateIndex", "ModifyIndex"]),
    ("Service", &["Namespace", "Id"]),
    ("Check", &["Id"]),
];

/// Nomad's servers add these constraints to a job, to find nodes that can do what every agent of Drover's can.
const IMPLIED_CONSTRAINTS: [(&str, &str); 4] = [
    ("${attr.nomad.version}", "semver"),
    ("${attr.nomad.service_discovery}", "="),
    ("${attr.consul.version}", "semver"),
    ("${attr.os.signals}", "set_contains"),
];

pub(super) fn is_json(document: &Document) -> bool {
    document.text.trim_start().starts_with(['{', '['])
}

pub(super) fn job(value: &Value) -> Result<(Draft, Diagnostics), Diagnostics> {
    Reader::default().job(value, None)
}

/// As [`job`], from a file, so that findings point at its lines.
pub(super) fn job_in(document: &Document) -> Result<(Draft, Diagnostics), Diagnostics> {
    let value = serde_json::from_str(&document.text).map_err(|error| {
        let lines = document.text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let start = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        Diagnostic::error(format!("this is not valid JSON: {error}")).at(document, (start..start + 1).into())
    })?;
    Reader::default().job(&value, Some(Located::root(document)))
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

#[derive(Default)]
struct Reader<'a> {
    path: Vec<Step<'a>>,
    errors: Diagnostics,
    notes: Diagnostics,
}

impl<'a> Reader<'a> {
    fn job(mut self, value: &'a Value, place: Option<Located>) -> Result<(Draft, Diagnostics), Diagnostics> {
        let wrapped =
            value.as_object().and_then(|all| all.iter().find(|(key, _)| key.eq_ignore_ascii_case("Job")));
        let draft = match wrapped {
            Some((key, job)) => {
                self.value(Job::SHAPE, job, place.and_then(|place| place.members().remove(key)))
            }
            None => self.value(Job::SHAPE, value, place),
        };
        match draft {
            Some(mut draft) if self.errors.is_empty() => {
                draft.each("TaskGroups").iter_mut().for_each(|group| {
                    drop_implied(group);
                    group.each("Tasks").iter_mut().for_each(drop_implied);
                });
                Ok((draft, self.notes))
            }
            _ => Err(self.errors),
        }
    }

    fn value(&mut self, shape: Shape, value: &'a Value, place: Option<Located>) -> Option<Draft> {
        let content = match (shape, value) {
            (Shape::Text, Value::String(text)) => Some(Content::Text(text.clone())),
            (Shape::Integer | Shape::Duration, Value::Number(number)) => whole(number).map(Content::Integer),
            (Shape::Duration, Value::String(text)) => {
                text.parse().ok().map(|GoDuration(n)| Content::Integer(n))
            }
            (Shape::Flag, Value::Bool(flag)) => Some(Content::Flag(*flag)),
            (Shape::Any, value) => fits(value, MAX_VALUE_DEPTH).then(|| Content::Any(value.clone())),
            (Shape::List(item), Value::Array(items)) => Some(self.list(*item, items, place)),
            (Shape::Map(item), Value::Object(entries)) => Some(self.map(*item, entries, place)),
            (Shape::Block(block), Value::Object(fields)) => Some(self.block(block, fields, place)),
            _ => None,
        };
        if content.is_none() {
            let path = &self.path;
            self.errors.push_with(|| {
                let message = format!("{} must be {}, not {}", shown(path), expected(shape), found(value));
                Located::mark(place, Diagnostic::error(message))
            });
        }
        Some(Draft { at: place.map(Located::span), content: content? })
    }

    fn below(
        &mut self,
        step: Step<'a>,
        shape: Shape,
        value: &'a Value,
        place: Option<Located>,
    ) -> Option<Draft> {
        self.path.push(step);
        let draft = self.value(shape, value, place);
        self.path.pop();
        draft
    }

    fn list(&mut self, shape: Shape, items: &'a [Value], place: Option<Located>) -> Content {
        let mut places = place.map(Located::items).unwrap_or_default().into_iter();
        let each = |(index, item)| self.below(Step::Index(index), shape, item, places.next());
        Content::List(items.iter().enumerate().filter_map(each).collect())
    }

    fn map(&mut self, shape: Shape, entries: &'a Map<String, Value>, place: Option<Located>) -> Content {
        let places = place.map(Located::members).unwrap_or_default();
        let mut map = BTreeMap::new();
        for (key, value) in entries.iter().filter(|(_, value)| !value.is_null()) {
            let draft = self.below(Step::Key(key), shape, value, places.get(key).copied());
            map.extend(draft.map(|draft| (key.clone(), draft)));
        }
        Content::Map(map)
    }

    fn block(&mut self, block: &Block, written: &'a Map<String, Value>, place: Option<Located>) -> Content {
        let places = place.map(Located::members).unwrap_or_default();
        let mut draft = Draft::block(None);
        for (key, value) in written.iter().filter(|(_, value)| !value.is_null()) {
            let place = places.get(key).copied();
            let Some(field) = block.fields.iter().find(|field| field.json.eq_ignore_ascii_case(key)) else {
                self.unknown(block, key, value, place);
                continue;
            };
            if draft.get(field.json).is_some() {
                let message = format!("{} has {} twice, in different cases", shown(&self.path), field.json);
                self.errors.push_with(|| Located::mark(place, Diagnostic::error(message)));
            }
            if let Some(value) = self.below(Step::Key(key), field.shape, value, place) {
                draft.set(field.json, value);
            }
        }
        draft.content
    }

    /// Clients built for other releases send fields that this one lacks, so it is not an error.
    fn unknown(&mut self, block: &Block, key: &str, value: &Value, place: Option<Located>) {
        let mut ignored =
            SET_BY_SERVERS.iter().filter(|(name, _)| *name == block.name).flat_map(|(_, keys)| *keys);
        if says_nothing(value) || ignored.any(|ignored| ignored.eq_ignore_ascii_case(key)) {
            return;
        }
        let path = &self.path;
        self.notes.push_with(|| {
            let by_hcl_name =
                block.fields.iter().find(|field| field.name() == key).map_or(key, |field| field.json);
            let warning =
                Diagnostic::warning(format!("{} has no field `{key}`, so it is ignored", shown(path)))
                    .maybe_help(did_you_mean(by_hcl_name, block.fields.iter().map(|field| field.json)));
            Located::mark(place, warning)
        });
    }
}

fn drop_implied(block: &mut Draft) {
    let is_implied = |rule: &Draft| {
        IMPLIED_CONSTRAINTS.iter().any(|&(attribute, operator)| {
            rule.text_of("LTarget") == Some(attribute) && rule.text_of("Operand") == Some(operator)
        })
    };
    if let Some(Draft { content: Content::List(rules), .. }) = block.get_mut("Constraints") {
        rules.retain(|rule| !is_implied(rule));
    }
}

fn shown(path: &[Step]) -> String {
    path.iter().fold("Job".to_owned(), |mut text, step| {
        // Writing to a String can't fail.
        let _ = match step {
            Step::Key(key) => write!(text, ".{key}"),
            Step::Index(index) => write!(text, "[{index}]"),
        };
        text
    })
}

/// Some languages have only floats, and write 5e9 for five seconds.
fn whole(number: &serde_json::Number) -> Option<i64> {
    let exact = |float: &f64| float.fract() == 0.0 && float.abs() < i64::MAX as f64;
    number.as_i64().or_else(|| number.as_f64().filter(exact).map(|float| float as i64))
}

fn fits(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth > 0 && items.iter().all(|item| fits(item, depth - 1)),
        Value::Object(entries) => depth > 0 && entries.values().all(|item| fits(item, depth - 1)),
        _ => true,
    }
}

fn says_nothing(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        scalar => scalar == "" || scalar == 0 || scalar == false,
    }
}

fn expected(shape: Shape) -> String {
    match shape {
        Shape::Text => "a string".into(),
        Shape::Integer => "a whole number".into(),
        Shape::Flag => "true or false".into(),
        Shape::Duration => "a whole number of nanoseconds, or a duration such as \"30s\"".into(),
        Shape::Any => format!("nested at most {MAX_VALUE_DEPTH} levels deep"),
        Shape::List(_) => "an array".into(),
        Shape::Map(_) | Shape::Block(_) => "an object".into(),
    }
}

fn found(value: &Value) -> String {
    match value {
        Value::Array(_) => "this array".into(),
        Value::Object(_) => "this object".into(),
        scalar => scalar.to_string(),
    }
}
