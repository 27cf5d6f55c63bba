//! The `config` of a `raw_exec` task.

use serde_json::Value;

use crate::Task;

/// As the job has it: runtime variables are not yet interpolated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawExecConfig {
    pub command: String,
    pub args: Vec<String>,
    pub work_dir: Option<String>,
}

/// Validation reports the same, so a job that was accepted has none.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{option}` in the task's config must be {expected}")]
pub struct ConfigError {
    option: &'static str,
    expected: &'static str,
}

impl RawExecConfig {
    pub fn of(task: &Task) -> Result<Self, ConfigError> {
        let option = |name| task.config.get(name).filter(|value| !value.is_null());
        let wrong = |option, expected| ConfigError { option, expected };
        let args = |value: &Value| value.as_array()?.iter().map(text).collect::<Option<_>>();
        Ok(Self {
            command: option("command")
                .and_then(text)
                .filter(|command| !command.is_empty())
                .ok_or(wrong("command", "the program to run"))?,
            args: option("args").map_or(Some(Vec::new()), args).ok_or(wrong("args", "a list of strings"))?,
            work_dir: option("work_dir")
                .map(|folder| text(folder).ok_or(wrong("work_dir", "a string")))
                .transpose()?
                .filter(|folder| !folder.is_empty()),
        })
    }
}

/// HCL turns a number or a bool into a string where one is wanted.
pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
