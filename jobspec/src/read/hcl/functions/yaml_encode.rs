//! `yamlencode`, byte for byte as Nomad writes it, since a changed template restarts its task.

use super::{Function, Value};

pub(super) const ALL: &[Function] = &[Function("yamlencode(value)", |args, host| {
    let value = args.value()?;
    // Every line of a string may be indented many levels.
    host.spend(value.weight(usize::MAX).unwrap_or(0), 8)?;
    let mut writer = Writer::default();
    writer.value(&value, 0);
    writer.line(0);
    if matches!(value, Value::Null | Value::Bool(_) | Value::Number(_)) {
        writer.write("...\n");
    }
    Ok(writer.text.into())
})];

/// A quoted string is folded at the first space past this column.
const WIDTH: usize = 80;
const STEP: usize = 2;

#[derive(Default)]
struct Writer {
    text: String,
    column: usize,
}

impl Writer {
    fn write(&mut self, piece: &str) {
        self.text.push_str(piece);
        self.column = if piece.ends_with('\n') { 0 } else { self.column + piece.chars().count() };
    }

    /// Moves to a column, on a new line if it is already past it.
    fn line(&mut self, indent: usize) {
        if self.column > indent {
            self.write("\n");
        }
        self.write(&" ".repeat(indent - self.column));
    }

    /// `indent` is where the value's own lines start.
    fn value(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Text(text) if is_literal(text) => self.literal(text, indent.max(STEP)),
            Value::Text(text) => self.quoted(text, Some(indent.max(STEP))),
            Value::List(items) | Value::Set(items) if !items.is_empty() => items.iter().for_each(|item| {
                self.line(indent);
                self.write("- ");
                self.value(item, indent + STEP);
            }),
            Value::Map(entries) if !entries.is_empty() => {
                entries.iter().for_each(|(key, value)| self.entry(key, value, indent))
            }
            simple => self.write(&super::encoding::json(simple)),
        }
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) {
        self.line(indent);
        self.quoted(key, None);
        let (separator, inner) = match value {
            Value::List(items) | Value::Set(items) if !items.is_empty() => (":\n", indent),
            Value::Map(entries) if !entries.is_empty() => (":\n", indent + STEP),
            _ => (": ", indent + STEP),
        };
        self.write(separator);
        self.value(value, inner);
    }

    fn literal(&mut self, text: &str, indent: usize) {
        let indentation = if text.starts_with([' ', '\n']) { "2" } else { "" };
        let ending = match text.strip_suffix('\n') {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
            Some(_) => "",
        };
        self.write(&format!("|{indentation}{ending}\n"));
        for line in text.split_inclusive('\n') {
            self.line(if line == "\n" { 0 } else { indent });
            self.write(line);
        }
    }

    fn quoted(&mut self, text: &str, fold_to: Option<usize>) {
        self.write("\"");
        let mut after_space = true;
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            match (fold_to, characters.peek()) {
                (Some(indent), Some(next)) if character == ' ' && !after_space && self.column > WIDTH => {
                    self.write("\n");
                    self.line(indent);
                    self.write(if *next == ' ' { "\\" } else { "" });
                }
                _ => self.write(&escaped(character)),
            }
            after_space = character == ' ';
        }
        self.write("\"");
    }
}

fn is_printable(character: char) -> bool {
    matches!(character, ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

/// Whether a string has several lines, and nothing that a `|` block would lose.
fn is_literal(text: &str) -> bool {
    text.contains('\n') && text.split('\n').all(|line| line.chars().all(is_printable) && !line.ends_with(' '))
}

fn escaped(character: char) -> String {
    let short = "\0\u{7}\u{8}\t\n\u{b}\u{c}\r\u{1b}\"\\".chars().zip("0abtnvfre\"\\".chars());
    match (short.into_iter().find(|(special, _)| *special == character), u32::from(character)) {
        (Some((_, letter)), _) => format!("\\{letter}"),
        _ if is_printable(character) => character.to_string(),
        (_, code @ ..=0xFF) => format!("\\x{code:02X}"),
        (_, code @ ..=0xFFFF) => format!("\\u{code:04X}"),
        (_, code) => format!("\\U{code:08X}"),
    }
}
