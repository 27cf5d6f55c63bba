//! Reads a filter. `not` binds tightest, then `and`, then `or`.

use regex_lite::RegexBuilder;
use serde_json::Value;

use super::{Expression, Test};

const MAX_BYTES: usize = 8 << 10;
const MAX_DEPTH: usize = 32;
const MAX_PATTERN_BYTES: usize = 64 << 10;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Error {
    #[error("it is longer than {MAX_BYTES} bytes, or nested deeper than {MAX_DEPTH}")]
    TooLarge,
    #[error("expected {0}, and found {1}")]
    Expected(&'static str, String),
    #[error("there is no field {0:?}; there are {1}")]
    Field(String, String),
    #[error("its pattern can't be used: {0}")]
    Pattern(#[from] regex_lite::Error),
}

/// `blank` has the fields that may be named.
pub(super) fn parse(text: &str, blank: &Value) -> Result<Expression, Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let mut parser = Parser { rest: text.trim_start(), blank };
    let expression = parser.any(0)?;
    if parser.rest.is_empty() { Ok(expression) } else { Err(parser.expected("`and`, `or` or the end")) }
}

struct Parser<'a> {
    /// Never starts with a space.
    rest: &'a str,
    blank: &'a Value,
}

fn is_of_word(c: char) -> bool {
    c.is_alphanumeric() || "_-/".contains(c)
}

impl Parser<'_> {
    fn any(&mut self, depth: usize) -> Result<Expression, Error> {
        let mut parts = vec![self.all(depth)?];
        while self.take("or") {
            parts.push(self.all(depth)?);
        }
        Ok(Expression::Any(parts))
    }

    fn all(&mut self, depth: usize) -> Result<Expression, Error> {
        let mut parts = vec![self.one(depth)?];
        while self.take("and") {
            parts.push(self.one(depth)?);
        }
        Ok(Expression::All(parts))
    }

    fn one(&mut self, depth: usize) -> Result<Expression, Error> {
        if depth > MAX_DEPTH {
            Err(Error::TooLarge)
        } else if self.take("not") {
            Ok(Expression::Not(Box::new(self.one(depth + 1)?)))
        } else if self.take("(") {
            let inner = self.any(depth + 1)?;
            if self.take(")") { Ok(inner) } else { Err(self.expected("`)`")) }
        } else {
            self.comparison()
        }
    }

    fn comparison(&mut self) -> Result<Expression, Error> {
        let mut steps = self.steps()?;
        let is_about_emptiness = self.take("is");
        let is_negated = self.take("not") || self.rest.starts_with("!=");
        let test = if is_about_emptiness {
            self.take("empty").then_some(Test::Empty).ok_or_else(|| self.expected("`empty`"))?
        } else if self.take("==") || self.take("!=") {
            Test::Equals(self.value()?)
        } else if self.take("contains") {
            Test::Contains(self.value()?)
        } else if self.take("matches") {
            Test::Matches(RegexBuilder::new(&self.value()?).size_limit(MAX_PATTERN_BYTES).build()?)
        } else if self.take("in") {
            Test::Contains(std::mem::replace(&mut steps, self.steps()?).join("."))
        } else {
            return Err(self.expected("==, !=, `contains`, `in`, `matches` or `is empty`"));
        };
        if let Some((first, fields)) = steps.first().zip(self.blank.as_object())
            && !fields.contains_key(first)
        {
            return Err(Error::Field(first.clone(), Vec::from_iter(fields.keys().cloned()).join(", ")));
        }
        let field = Expression::Field(steps, test);
        Ok(if is_negated { Expression::Not(Box::new(field)) } else { field })
    }

    /// A value without quotes reads as a field does.
    fn value(&mut self) -> Result<String, Error> {
        Ok(self.steps()?.join("."))
    }

    /// `Meta.rack` or `Meta["rack"]`.
    fn steps(&mut self) -> Result<Vec<String>, Error> {
        let mut steps = vec![self.atom()?];
        loop {
            if self.take(".") {
                steps.push(self.atom()?);
            } else if self.take("[") {
                steps.push(self.atom()?);
                self.take("]").then_some(()).ok_or_else(|| self.expected("`]`"))?;
            } else {
                return Ok(steps);
            }
        }
    }

    /// A word, or a text in quotes or backticks.
    fn atom(&mut self) -> Result<String, Error> {
        let read = if let Some(raw) = self.rest.strip_prefix('`') {
            raw.split_once('`').map(|(text, rest)| (text.to_owned(), rest))
        } else if self.rest.starts_with('"') {
            let mut texts = serde_json::Deserializer::from_str(self.rest).into_iter();
            texts.next().and_then(Result::ok).zip(self.rest.get(texts.byte_offset()..))
        } else {
            let (word, rest) =
                self.rest.split_at(self.rest.find(|c| !is_of_word(c)).unwrap_or(self.rest.len()));
            (!word.is_empty()).then(|| (word.to_owned(), rest))
        };
        let (atom, rest) = read.ok_or_else(|| self.expected("a field or a value"))?;
        self.rest = rest.trim_start();
        Ok(atom)
    }

    fn take(&mut self, token: &str) -> bool {
        let is_whole = |rest: &&str| !(token.ends_with(is_of_word) && rest.starts_with(is_of_word));
        self.rest.strip_prefix(token).filter(is_whole).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expected(&self, what: &'static str) -> Error {
        let found: String = self.rest.chars().take(20).collect();
        Error::Expected(what, if found.is_empty() { "the end".to_owned() } else { format!("{found:?}") })
    }
}
