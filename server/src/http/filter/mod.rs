//! The `filter` parameter, in the language that Nomad and Consul share. It is judged on an answer's JSON.

mod parse;
#[cfg(test)]
mod tests;

use regex_lite::Regex;
use serde::Serialize;
use serde_json::Value;

use super::{
    error::ApiError,
    params::{Params, invalid},
};

/// With no expression, it admits everything.
pub(super) struct Filter(Option<Expression>);

enum Expression {
    Any(Vec<Self>),
    All(Vec<Self>),
    Not(Box<Self>),
    /// The steps to a field, and what must be so of it.
    Field(Vec<String>, Test),
}

enum Test {
    Equals(String),
    Contains(String),
    Matches(Regex),
    Empty,
}

impl Filter {
    /// For a list of `T`. A field that `T` lacks is an error, since it could only ever match nothing.
    pub(super) fn of<T: Default + Serialize>(params: &Params) -> Result<Self, ApiError> {
        let Some(text) = params.text("filter") else { return Ok(Self(None)) };
        let blank = serde_json::to_value(T::default()).map_err(ApiError::internal)?;
        parse::parse(text, &blank).map(|it| Self(Some(it))).map_err(|why| invalid("filter", text, why))
    }

    /// For an item that need not be made unless there is an expression to judge it.
    pub(super) fn admits_made<T: Serialize>(&self, make: impl FnOnce() -> Option<T>) -> bool {
        self.0.is_none() || make().is_some_and(|item| self.admits(&item))
    }

    pub(super) fn admits(&self, item: &impl Serialize) -> bool {
        self.0.as_ref().is_none_or(|it| serde_json::to_value(item).is_ok_and(|item| it.holds(&item)))
    }
}

impl Expression {
    fn holds(&self, item: &Value) -> bool {
        match self {
            Self::Any(parts) => parts.iter().any(|part| part.holds(item)),
            Self::All(parts) => parts.iter().all(|part| part.holds(item)),
            Self::Not(inner) => !inner.holds(item),
            Self::Field(steps, test) => test.holds_at(steps, item),
        }
    }
}

impl Test {
    /// A step into a list looks at each element, and one is enough.
    fn holds_at(&self, steps: &[String], value: &Value) -> bool {
        match (steps, value) {
            ([], value) => self.holds(value),
            ([step, rest @ ..], Value::Array(items)) => match step.parse::<usize>() {
                Ok(index) => self.holds_at(rest, items.get(index).unwrap_or(&Value::Null)),
                Err(_) => items.iter().any(|item| self.holds_at(steps, item)),
            },
            ([step, rest @ ..], value) => self.holds_at(rest, &value[step]),
        }
    }

    fn holds(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Equals(wanted), value) => equals(value, wanted),
            (Self::Contains(part), Value::String(text)) => text.contains(part),
            (Self::Contains(wanted), Value::Array(items)) => items.iter().any(|item| equals(item, wanted)),
            (Self::Contains(key), Value::Object(entries)) => entries.contains_key(key),
            (Self::Matches(pattern), Value::String(text)) => pattern.is_match(text),
            (Self::Empty, Value::String(text)) => text.is_empty(),
            (Self::Empty, Value::Array(items)) => items.is_empty(),
            (Self::Empty, Value::Object(entries)) => entries.is_empty(),
            (Self::Empty, value) => value.is_null(),
            (Self::Contains(_) | Self::Matches(_), _) => false,
        }
    }
}

fn equals(value: &Value, wanted: &str) -> bool {
    match value {
        Value::String(text) => text == wanted,
        Value::Bool(_) | Value::Number(_) => wanted.parse::<Value>().is_ok_and(|wanted| wanted == *value),
        _ => false,
    }
}
