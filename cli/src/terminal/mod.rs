//! Everything that reaches the user's screen goes through here, so that text from jobs and
//! servers stays text and a closed pipe is no failure.

mod line;
mod live;
mod table;
pub(crate) mod words;

use std::{
    env,
    io::{self, IsTerminal, Write},
};

use serde::Serialize;

pub(crate) use line::{Line, Tone};
pub(crate) use live::Live;
pub(crate) use table::table;

#[derive(Debug, thiserror::Error)]
#[error("can't write the output")]
pub(crate) struct OutputError(#[from] io::Error);

pub(crate) fn print(lines: &[Line]) -> Result<(), OutputError> {
    write_out(&render(lines, takes_colour(&io::stdout())))
}

/// Writes a task's own bytes, colours and all. False if the reader has left.
pub(crate) fn pass_on(mut stream: impl Write, bytes: &[u8]) -> Result<bool, OutputError> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        other => Ok(other.map(|()| true)?),
    }
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<(), OutputError> {
    let json = serde_json::to_string_pretty(value).map_err(io::Error::from)?;
    write_out(&(escape_for_json(&json) + "\n"))
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub(crate) fn report(lines: &[Line]) {
    let _ = io::stderr().write_all(render(lines, takes_colour(&io::stderr())).as_bytes());
}

pub(crate) fn warn(text: &str) {
    report(&Line::labelled("warning", Tone::Warning, text));
}

pub(crate) fn takes_colour(stream: &impl IsTerminal) -> bool {
    can_redraw(stream) && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

fn can_redraw(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("TERM").is_some_and(|term| term != "dumb")
}

fn render(lines: &[Line], colour: bool) -> String {
    lines.iter().map(|line| line.render(colour) + "\n").collect()
}

/// A reader that left has what it wanted. The command carries on, so its exit code stays true.
fn write_out(text: &str) -> Result<(), OutputError> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// JSON must escape only the controls below the space; terminals obey others too.
fn escape_for_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if c != '\n' && line::steers_terminal(c) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_its_meaning_but_holds_no_control_character() {
        let text = "a\u{1b}[2J\u{9b}2J\u{202e}é";
        let json = escape_for_json(&serde_json::to_string(text).unwrap());
        assert_eq!(json, r#""a\u001b[2J\u009b2J\u202eé""#);
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
