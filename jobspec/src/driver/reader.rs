//! Reads a driver's free-form `config`, filling in runtime variables as it goes.

use std::{collections::BTreeMap, str::FromStr};

use serde_json::Value;

use crate::{Labels, Task};

/// Replaces the runtime variables in a text.
pub(super) type Fill<'a> = &'a dyn Fn(&str) -> String;

pub(super) type Read<T> = Result<T, ConfigError>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    #[error("`{option}` in the task's config must be {expected}")]
    Wrong { option: String, expected: &'static str },
    /// Before a task starts this is no mistake.
    #[error("`{option}` in the task's config holds a variable that has no value")]
    Unfilled { option: String },
    #[error("the `{block}` block in the task's config has no option `{option}`")]
    Unknown { block: &'static str, option: String },
}

/// The options that have not been read yet.
pub(super) struct Reader<'a> {
    block: &'static str,
    values: BTreeMap<&'a str, &'a Value>,
    fill: Fill<'a>,
}

impl<'a> Reader<'a> {
    pub(super) fn of(task: &'a Task, fill: Fill<'a>) -> Self {
        Self::new("config", &task.config, fill)
    }

    fn new(
        block: &'static str,
        all: impl IntoIterator<Item = (&'a String, &'a Value)>,
        fill: Fill<'a>,
    ) -> Self {
        let given = all.into_iter().filter(|(_, value)| !value.is_null());
        Self { block, values: given.map(|(name, value)| (name.as_str(), value)).collect(), fill }
    }

    /// An empty text counts as none.
    pub(super) fn text(&mut self, name: &str) -> Read<Option<String>> {
        let Some(value) = self.values.remove(name) else { return Ok(None) };
        let text = text(value).ok_or_else(|| wrong(name, "a string"))?;
        Ok(Some((self.fill)(&text)).filter(|text| !text.is_empty()))
    }

    pub(super) fn required(&mut self, name: &str) -> Read<String> {
        self.text(name)?.ok_or_else(|| wrong(name, "given"))
    }

    pub(super) fn texts(&mut self, name: &str) -> Read<Vec<String>> {
        let Some(value) = self.values.remove(name) else { return Ok(Vec::new()) };
        let filled = |all: &Vec<Value>| all.iter().map(|one| Some((self.fill)(&text(one)?))).collect();
        value.as_array().and_then(filled).ok_or_else(|| wrong(name, "a list of strings"))
    }

    pub(super) fn parsed<T: FromStr>(&mut self, name: &str, expected: &'static str) -> Read<Option<T>> {
        self.text(name)?.map(|text| parse(name, &text, expected)).transpose()
    }

    pub(super) fn number(&mut self, name: &str) -> Read<Option<i64>> {
        self.parsed(name, "a whole number")
    }

    pub(super) fn flag(&mut self, name: &str) -> Read<bool> {
        Ok(self.parsed(name, "true or false")?.unwrap_or(false))
    }

    /// Reads each block of this name with `read`, which must take all that it holds.
    pub(super) fn each<T>(
        &mut self,
        name: &'static str,
        read: impl Fn(&mut Self) -> Read<T>,
    ) -> Read<Vec<T>> {
        let whole = |mut block: Self| {
            let value = read(&mut block)?;
            let unknown =
                |option: &&str| ConfigError::Unknown { block: block.block, option: option.to_string() };
            block.values.keys().next().map(unknown).map_or(Ok(value), Err)
        };
        self.blocks(name)?.into_iter().map(whole).collect()
    }

    /// As [`Self::each`], for a block of which the last counts.
    pub(super) fn last<T>(
        &mut self,
        name: &'static str,
        read: impl Fn(&mut Self) -> Read<T>,
    ) -> Read<Option<T>> {
        Ok(self.each(name, read)?.pop())
    }

    /// A block of any names, each with a text.
    pub(super) fn labels(&mut self, name: &'static str) -> Read<Labels> {
        let entries = self.blocks(name)?.into_iter().flat_map(|block| block.values);
        let entry = |(key, value)| Some(((self.fill)(key), (self.fill)(&text(value)?)));
        entries.map(entry).collect::<Option<_>>().ok_or_else(|| wrong(name, "a block of strings"))
    }

    fn blocks(&mut self, name: &'static str) -> Read<Vec<Self>> {
        let all = match self.values.remove(name) {
            None => &[],
            Some(Value::Array(all)) => all.as_slice(),
            Some(one) => std::slice::from_ref(one),
        };
        let block = |one: &'a Value| Some(Self::new(name, one.as_object()?, self.fill));
        all.iter().map(block).collect::<Option<_>>().ok_or_else(|| wrong(name, "a block"))
    }
}

pub(super) fn parse<T: FromStr>(option: &str, text: &str, expected: &'static str) -> Read<T> {
    text.parse().map_err(|_| misfit(option, text, expected))
}

pub(super) fn misfit(option: &str, text: &str, expected: &'static str) -> ConfigError {
    if text.contains("${") {
        ConfigError::Unfilled { option: option.to_owned() }
    } else {
        wrong(option, expected)
    }
}

pub(super) fn wrong(option: &str, expected: &'static str) -> ConfigError {
    ConfigError::Wrong { option: option.to_owned(), expected }
}

/// HCL turns a number or a bool into a string where one is wanted.
pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
