//! The variables in the result of a template with `env = true`.

use drover_jobspec::Labels;

/// A line may hold a secret, so only its number is told.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {0} is not NAME=value. Write a value that has quotes or line breaks with `toJSON`")]
pub(crate) struct BadLine(usize);

pub(crate) fn variables(text: &str) -> Result<Labels, BadLine> {
    let lines =
        text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    lines.map(|(line, number)| variable(line).ok_or(BadLine(number))).collect()
}

fn variable(line: &str) -> Option<(String, String)> {
    let (name, written) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let name = Some(name.trim()).filter(|name| !name.is_empty() && !name.contains([' ', '\t', '\0']))?;
    Some((name.to_owned(), value(written.trim()).filter(|value| !value.contains('\0'))?))
}

/// As in a shell, quoted and bare parts can follow each other. Between double quotes, JSON's escapes apply.
fn value(mut rest: &str) -> Option<String> {
    let mut value = String::new();
    loop {
        let (bare, after) = rest.split_at(rest.find(['"', '\'', '#']).unwrap_or(rest.len()));
        if let Some(quoted) = after.strip_prefix('\'') {
            let (inside, after) = quoted.split_once('\'')?;
            value.extend([bare, inside]);
            rest = after;
        } else if after.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(after).into_iter::<String>();
            value.extend([bare, &strings.next()?.ok()?]);
            rest = after.get(strings.byte_offset()..)?;
        } else {
            return Some(value + bare.trim_end());
        }
    }
}
