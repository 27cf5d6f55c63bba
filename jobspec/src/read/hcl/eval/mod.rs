//! Gives expressions their values, within a budget that bounds both time and memory.

mod collections;
mod locals;
mod number;
mod operators;
mod references;
mod types;
mod value;

use std::collections::BTreeMap;

pub(crate) use number::Number;
pub(crate) use types::Type;
pub(crate) use value::{Map, Mismatch, Value};

use super::{
    functions::{self, Host},
    syntax::{Call, Expr, Kind, Part},
};
use crate::{
    Diagnostic, Diagnostics, Options,
    diagnostic::{Document, Span},
    limits::{MAX_EXPANSION_BYTES, MAX_NESTING, MAX_VALUE_DEPTH},
};

/// The parser allows 128 operators in a chain, on top of its limit on nesting.
const MAX_RECURSION: usize = MAX_NESTING + 128;

/// Why an expression has no value.
pub(crate) enum Fault {
    /// A mistake of the author's, which `try` can catch.
    Mistake(Span, Box<Diagnostic>),
    /// The budget is spent, so nothing more will be evaluated.
    Spent(Span),
    /// It uses a local that has no value yet.
    Waits(String),
    /// It uses something whose own error has been reported.
    Reported,
}

pub(crate) type Evaluated<T = Value> = Result<T, Fault>;

impl Fault {
    pub(crate) fn new(at: Span, message: impl AsRef<str>) -> Self {
        Self::with_help(at, message, None::<&str>)
    }

    pub(crate) fn with_help(at: Span, message: impl AsRef<str>, help: Option<impl AsRef<str>>) -> Self {
        Self::Mistake(at, Box::new(Diagnostic::error(message).maybe_help(help)))
    }

    /// For `map_err`: `subject` is the value that was of the wrong kind.
    pub(crate) fn mismatch(at: Span, subject: &str) -> impl Fn(Mismatch) -> Self {
        move |mismatch| Self::new(at, format!("{subject} {mismatch}"))
    }
}

/// A variable or a local.
#[derive(Debug)]
pub(crate) enum Definition {
    Known(Value),
    Pending,
    Broken,
}

pub(crate) struct Evaluator<'a> {
    pub document: &'a Document,
    pub errors: Diagnostics,
    pub notes: Diagnostics,
    pub variables: BTreeMap<String, Definition>,
    locals: BTreeMap<String, Definition>,
    /// The variables of the enclosing loops, innermost last.
    bindings: Vec<(String, Value)>,
    options: &'a Options<'a>,
    /// Bytes of the budget that are left; `None` once it is spent.
    room: Option<usize>,
    has_reported_spent: bool,
    depth: usize,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(document: &'a Document, options: &'a Options<'a>) -> Self {
        Self {
            document,
            errors: Diagnostics::default(),
            notes: Diagnostics::default(),
            variables: BTreeMap::new(),
            locals: BTreeMap::new(),
            bindings: Vec::new(),
            options,
            room: Some(MAX_EXPANSION_BYTES),
            has_reported_spent: false,
            depth: 0,
        }
    }

    pub(crate) fn error(&mut self, at: Span, error: Diagnostic) {
        // Finding the line takes a pass over the file, and a loop can repeat one mistake many times.
        if self.charge(at, at.start / 64).is_ok() || self.errors.is_empty() {
            self.errors.push_with(|| error.at(self.document, at));
        }
    }

    pub(crate) fn note(&mut self, at: Span, note: Diagnostic) {
        if self.charge(at, at.start / 64).is_ok() {
            self.notes.push_with(|| note.at(self.document, at));
        }
    }

    /// Turns a fault into an error of the file, so that reading can go on and find the others.
    pub(crate) fn report<T>(&mut self, result: Evaluated<T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(Fault::Mistake(at, error)) => self.error(at, *error),
            Err(Fault::Spent(at)) if !self.has_reported_spent => {
                self.has_reported_spent = true;
                let message =
                    format!("the job expands past the limit of {} MiB here", MAX_EXPANSION_BYTES >> 20);
                let help =
                    "every value that is made or copied counts, so look for nested loops over large values";
                self.errors.push(Diagnostic::error(message).help(help).at(self.document, at));
            }
            Err(Fault::Spent(_) | Fault::Waits(_) | Fault::Reported) => {}
        }
        None
    }

    pub(crate) fn charge(&mut self, at: Span, bytes: usize) -> Evaluated<()> {
        self.room = self.room.and_then(|room| room.checked_sub(bytes));
        self.room.map(drop).ok_or(Fault::Spent(at))
    }

    /// Charges for a value that was just made or copied.
    pub(crate) fn weigh(&mut self, at: Span, value: Value) -> Evaluated {
        let too_deep =
            || Fault::new(at, format!("this value is nested more than {MAX_VALUE_DEPTH} levels deep"));
        self.charge(at, value.weight(MAX_VALUE_DEPTH).ok_or_else(too_deep)?)?;
        Ok(value)
    }

    /// Runs `inside` with more variables in scope.
    pub(crate) fn with<T>(&mut self, bound: Vec<(String, Value)>, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.bindings.len();
        self.bindings.extend(bound);
        let result = inside(self);
        self.bindings.truncate(outer);
        result
    }

    fn deeper<T>(&mut self, at: Span, inside: impl FnOnce(&mut Self) -> Evaluated<T>) -> Evaluated<T> {
        self.charge(at, size_of::<Value>())?;
        if self.depth == MAX_RECURSION {
            return Err(Fault::new(at, "this expression is nested too deeply"));
        }
        self.depth += 1;
        let result = inside(self);
        self.depth -= 1;
        result
    }

    pub(crate) fn eval(&mut self, expr: &Expr) -> Evaluated {
        let at = expr.at;
        self.deeper(at, |this| match &expr.kind {
            Kind::Literal(value) => this.weigh(at, value.clone()),
            Kind::List(items) => {
                items.iter().map(|item| this.eval(item)).collect::<Evaluated<_>>().map(Value::List)
            }
            Kind::Body(items) => this.object(items),
            Kind::Object(entries) => this.computed_object(entries),
            Kind::Template(parts) => this.template(at, parts),
            Kind::Parenthesis(inner) => this.eval(inner),
            Kind::Variable(_) => this.traverse(expr, &[]),
            Kind::Traversal(root, steps) => this.traverse(root, steps),
            Kind::Call(call) => this.call(at, call),
            Kind::Unary(operator, operand) => this.unary(*operator, operand),
            Kind::Binary(operator, operands) => this.binary(at, *operator, operands),
            Kind::Conditional(parts) => this.conditional(parts),
            Kind::For(comprehension) => this.comprehension(comprehension),
        })
    }

    /// For an expression outside the job file, where the first error ends the reading.
    pub(crate) fn eval_alone(&mut self, expr: &Expr) -> Result<Value, Diagnostic> {
        let result = self.eval(expr);
        let value = self.report(result);
        value
            .ok_or_else(|| self.errors.iter().next().cloned().unwrap_or(Diagnostic::error("it has no value")))
    }

    pub(crate) fn eval_text(&mut self, expr: &Expr, subject: &str) -> Evaluated<String> {
        self.eval(expr)?.into_text().map_err(Fault::mismatch(expr.at, subject))
    }

    pub(crate) fn eval_condition(&mut self, expr: &Expr) -> Evaluated<bool> {
        self.eval(expr)?.to_bool().map_err(Fault::mismatch(expr.at, "a condition"))
    }

    /// `None` if the author made a mistake in it.
    fn attempt(&mut self, expr: &Expr) -> Evaluated<Option<Value>> {
        match self.eval(expr) {
            Err(Fault::Mistake(..)) => self.charge(expr.at, MISTAKE_BYTES).map(|()| None),
            other => other.map(Some),
        }
    }

    fn template(&mut self, at: Span, parts: &[Part]) -> Evaluated {
        // "${x}" is x itself, of whatever type.
        if let [Part::Value(only)] = parts {
            return self.eval(only);
        }
        let mut text = String::new();
        self.render(at, parts, &mut text)?;
        self.weigh(at, Value::normalised(&text))
    }

    fn render(&mut self, at: Span, parts: &[Part], text: &mut String) -> Evaluated<()> {
        parts.iter().try_for_each(|part| match part {
            Part::Text(piece) => self.charge(at, piece.len() + 1).map(|()| text.push_str(piece)),
            Part::Value(value) => {
                self.eval_text(value, "a value inside a string").map(|piece| text.push_str(&piece))
            }
            Part::If(condition, then, otherwise) => {
                let chosen = if self.eval_condition(condition)? { then } else { otherwise };
                self.render(at, chosen, text)
            }
            Part::For(over, body) => self.each(over, |this| this.render(at, body, text)),
        })
    }

    fn call(&mut self, at: Span, call: &Call) -> Evaluated {
        match (call.name.text.as_str(), call.arguments.as_slice()) {
            ("can", [only]) => return Ok(self.attempt(only)?.is_some().into()),
            ("try", [others @ .., last]) => {
                let first = others.iter().find_map(|choice| self.attempt(choice).transpose());
                return first.unwrap_or_else(|| self.eval(last));
            }
            ("convert", [value, wanted]) => {
                let converted = Type::of(wanted)?.convert(self.eval(value)?);
                return self
                    .weigh(at, converted.map_err(|why| Fault::new(value.at, format!("this value {why}")))?);
            }
            _ => {}
        }
        let function = functions::named(&call.name)?;
        let mut arguments =
            call.arguments.iter().map(|argument| self.eval(argument)).collect::<Evaluated<Vec<_>>>()?;
        if call.spreads_last {
            let last = arguments.pop().unwrap_or_default();
            arguments.extend(last.into_list().map_err(Fault::mismatch(at, "the argument before `...`"))?);
        }
        let mut host = Host { options: self.options, room: self.room.unwrap_or(0) };
        let result = function.call(at, arguments, &mut host);
        self.room = self.room.map(|_| host.room).filter(|_| !matches!(result, Err(Fault::Spent(_))));
        self.weigh(at, result?)
    }
}

/// What making an error's message costs, even one that `try` then drops.
const MISTAKE_BYTES: usize = 512;
