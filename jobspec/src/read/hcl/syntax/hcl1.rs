//! HCL1. It has no expressions, so `${...}` is text; commas and newlines are optional; keys may be
//! quoted or dotted; and `name = { ... }` is the same as `name { ... }`.

use super::{Expr, Form, Item, Kind, Name, SyntaxError};
use crate::{
    Diagnostic,
    diagnostic::Span,
    limits::MAX_NESTING,
    read::hcl::eval::{Number, Value},
};

type Parsed<T> = Result<T, SyntaxError>;

pub(super) fn items(text: &str) -> Parsed<Vec<Item>> {
    let mut parser = Parser { length: text.len(), rest: text, depth: 0 };
    let items = parser.items()?;
    if parser.rest.is_empty() { Ok(items) } else { Err(parser.here("this `}` closes nothing")) }
}

struct Parser<'a> {
    length: usize,
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn offset(&self) -> usize {
        self.length - self.rest.len()
    }

    fn since(&self, start: usize) -> Span {
        Span { start, end: self.offset() }
    }

    fn error(&self, start: usize, message: &str) -> SyntaxError {
        let at = Span { start, end: self.offset().max(start + 1) };
        SyntaxError { at, ..SyntaxError::new(Diagnostic::error(message), self.offset()) }
    }

    fn here(&self, message: &str) -> SyntaxError {
        let mut error = self.error(self.offset(), message);
        let lookalike = match self.rest.chars().next() {
            Some('\'' | '\u{2018}'..='\u{201f}') => Some("strings take plain double quotes: \""),
            Some(other) if !other.is_ascii() && !other.is_alphanumeric() => {
                Some("this is not a plain ASCII character")
            }
            _ => None,
        };
        error.diagnostic = error.diagnostic.maybe_help(lookalike);
        error
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn skip_space(&mut self) -> Parsed<()> {
        loop {
            self.take_while(|c| c.is_ascii_whitespace());
            let start = self.offset();
            if self.eat("#") || self.eat("//") {
                self.take_while(|c| c != '\n');
            } else if self.eat("/*") {
                self.rest = self
                    .rest
                    .split_once("*/")
                    .ok_or_else(|| self.error(start, "this comment is never closed"))?
                    .1;
            } else {
                return Ok(());
            }
        }
    }

    fn items(&mut self) -> Parsed<Vec<Item>> {
        let mut items = Vec::new();
        self.skip_space()?;
        while !self.rest.is_empty() && !self.rest.starts_with('}') {
            items.push(self.item()?);
            self.skip_space()?;
            self.eat(",");
            self.skip_space()?;
        }
        Ok(items)
    }

    fn item(&mut self) -> Parsed<Item> {
        let name = self.key()?.ok_or_else(|| self.here("expected the name of an attribute or a block"))?;
        let mut labels = Vec::new();
        while let Some(label) = self.key()? {
            labels.push(label);
        }
        if !(self.rest.starts_with('{') || labels.is_empty() && self.eat("=")) {
            let mut error = self.here(&format!("expected `=` or `{{` after `{}`", name.text));
            error.at = name.at;
            return Err(error);
        }
        let value = self.value()?;
        let form = if matches!(value.kind, Kind::Body(_)) { Form::Block } else { Form::Attribute };
        Ok(Item { name, labels, form, value })
    }

    fn key(&mut self) -> Parsed<Option<Name>> {
        self.skip_space()?;
        let start = self.offset();
        let text = if self.rest.starts_with('"') {
            self.string()?
        } else if self.rest.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            self.word().to_owned()
        } else {
            return Ok(None);
        };
        Ok(Some(Name { text, at: self.since(start) }))
    }

    fn word(&mut self) -> &'a str {
        self.take_while(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '+'))
    }

    fn value(&mut self) -> Parsed<Expr> {
        self.skip_space()?;
        let start = self.offset();
        let kind = if self.eat("{") {
            Kind::Body(self.enclosed(start, "}", Self::items)?)
        } else if self.eat("[") {
            Kind::List(self.enclosed(start, "]", Self::list)?)
        } else if self.rest.starts_with('"') {
            Kind::Literal(Value::normalised(&self.string()?))
        } else if self.eat("<<") {
            Kind::Literal(Value::normalised(&self.heredoc(start)?))
        } else {
            Kind::Literal(self.scalar()?)
        };
        Ok(Expr { at: self.since(start), kind })
    }

    fn enclosed<T>(&mut self, start: usize, close: &str, content: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return Err(self.error(start, &format!("this is nested more than {MAX_NESTING} levels deep")));
        }
        self.depth += 1;
        let content = content(self)?;
        self.depth -= 1;
        match self.eat(close) {
            true => Ok(content),
            false if self.rest.is_empty() => {
                Err(self.error(start, &format!("this is never closed by a `{close}`")))
            }
            false => Err(self.here(&format!("expected `,` or `{close}`"))),
        }
    }

    fn list(&mut self) -> Parsed<Vec<Expr>> {
        let mut items = Vec::new();
        self.skip_space()?;
        while !self.rest.is_empty() && !self.rest.starts_with(']') {
            items.push(self.value()?);
            self.skip_space()?;
            if !self.eat(",") {
                break;
            }
            self.skip_space()?;
        }
        Ok(items)
    }

    fn scalar(&mut self) -> Parsed<Value> {
        let before = self.rest;
        let word = self.word();
        let radix = |digits: &str, radix| i128::from_str_radix(digits, radix).ok().map(Number::Whole);
        let number = match word.strip_prefix('0') {
            Some(rest) => rest.strip_prefix(['x', 'X']).map_or_else(|| radix(rest, 8), |hex| radix(hex, 16)),
            None => None,
        };
        match (word, number.or_else(|| Number::parse(word))) {
            ("true" | "false", _) => Ok(Value::Bool(word == "true")),
            (_, Some(number)) => Ok(Value::Number(number)),
            ("", None) => Err(self.here("expected a value")),
            (_, None) => {
                // It may be a variable of HCL2, whose parser would then be right to go on.
                let start = self.length - before.len();
                let mut error = self.error(start, "expected a value");
                error.diagnostic = error.diagnostic.help(format!("text takes quotes: \"{word}\""));
                Err(SyntaxError { reached: start + word.len(), ..error })
            }
        }
    }

    fn string(&mut self) -> Parsed<String> {
        let start = self.offset();
        self.next();
        let mut text = String::new();
        // Inside `${...}` a quote does not end the string.
        let mut braces = 0_usize;
        loop {
            if braces == 0 && self.eat("${") {
                text.push_str("${");
                braces = 1;
            }
            let Some(next) = self.next().filter(|next| *next != '\n') else {
                let mut error = self.error(start, "this string is not closed on its line");
                error.diagnostic = error.diagnostic.help("for text of several lines, use a heredoc: <<EOF");
                return Err(error);
            };
            match next {
                '"' if braces == 0 => return Ok(text),
                '\\' if braces == 0 => text.push(self.escape()?),
                other => text.push(other),
            }
            match next {
                '{' if braces > 0 => braces += 1,
                '}' => braces = braces.saturating_sub(1),
                _ => {}
            }
        }
    }

    fn escape(&mut self) -> Parsed<char> {
        let start = self.offset() - 1;
        let escaped = match self.next() {
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('x') => self.code_point(2),
            Some('u') => self.code_point(4),
            Some('U') => self.code_point(8),
            other => other.filter(|other| matches!(other, '"' | '\\')),
        };
        escaped.ok_or_else(|| {
            let mut error = self.error(start, "this is not an escape sequence");
            error.diagnostic = error.diagnostic.help("write `\\\\` for a backslash");
            error
        })
    }

    fn code_point(&mut self, digits: usize) -> Option<char> {
        let (digits, rest) = self.rest.split_at_checked(digits)?;
        let character = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
        self.rest = rest;
        Some(character)
    }

    fn heredoc(&mut self, start: usize) -> Parsed<String> {
        let is_indented = self.eat("-");
        let delimiter = self.word();
        if delimiter.is_empty() || !(self.eat("\n") || self.eat("\r\n")) {
            return Err(self.here("a heredoc starts with a word and then a new line, as in <<EOF"));
        }
        let mut lines = Vec::new();
        let last = loop {
            let Some(line) = self.rest.split_inclusive('\n').next() else {
                return Err(
                    self.error(start, &format!("this heredoc is never closed by a line of `{delimiter}`"))
                );
            };
            self.eat(line);
            if line.trim() == delimiter {
                break line;
            }
            lines.push(line);
        };
        // In HCL1 the closing line sets the indentation, if every line has it.
        let indent = last.split_at(last.len() - last.trim_start().len()).0;
        let dedented = lines.iter().map(|line| line.strip_prefix(indent)).collect::<Option<String>>();
        Ok(dedented.filter(|_| is_indented).unwrap_or_else(|| lines.concat()))
    }
}
