//! Reading a function's arguments, and building its result.

use std::collections::BTreeMap;

use gotmpl::Value;

/// `None` if the function belongs to another family.
pub(super) type Outcome = Result<Option<Value>, String>;

#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(pub &'a [Value]);

impl<'a> Arguments<'a> {
    pub(super) fn any(self, at: usize) -> Result<&'a Value, String> {
        self.0.get(at).ok_or_else(|| format!("argument {} is missing", at + 1))
    }

    /// Nothing counts as empty.
    pub(super) fn text(self, at: usize) -> Result<&'a str, String> {
        self.typed(at, "text", |value| value.as_str().or(matches!(value, Value::Nil).then_some("")))
    }

    pub(super) fn whole(self, at: usize) -> Result<i64, String> {
        self.typed(at, "a whole number", Value::as_int)
    }

    pub(super) fn number(self, at: usize) -> Result<f64, String> {
        self.typed(at, "a number", Value::as_float)
    }

    pub(super) fn count(self, at: usize) -> Result<usize, String> {
        self.typed(at, "a count", |value| {
            value.as_int()?.try_into().ok().filter(|it| *it <= super::MAX_BYTES)
        })
    }

    pub(super) fn list(self, at: usize) -> Result<&'a [Value], String> {
        self.typed(at, "a list", |value| match value {
            Value::List(items) => Some(&items[..]),
            Value::Nil => Some(&[]),
            _ => None,
        })
    }

    fn typed<T>(self, at: usize, wanted: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<T, String> {
        let value = self.any(at)?;
        read(value).ok_or_else(|| {
            format!("argument {} must be {wanted}, and is of type {}", at + 1, value.type_name())
        })
    }
}

pub(super) fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    Value::List(items.into_iter().map(Into::into).collect())
}

pub(super) fn map(entries: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>) -> Value {
    entries
        .into_iter()
        .map(|(key, value)| (key.into(), value.into()))
        .collect::<BTreeMap<String, Value>>()
        .into()
}
