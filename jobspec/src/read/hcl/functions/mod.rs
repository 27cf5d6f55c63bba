//! The functions that Nomad offers a job file. `can`, `convert` and `try` are the evaluator's own.

mod collection;
mod digest;
mod encoding;
mod file;
mod format;
mod network;
mod numeric;
mod pattern;
mod text;
mod time;
mod yaml_decode;
mod yaml_encode;

use super::{
    eval::{Evaluated, Fault, Map, Mismatch, Number, Value},
    syntax::Name,
};
use crate::{
    Options,
    diagnostic::{Span, did_you_mean},
};

const GROUPS: &[&[Function]] = &[
    collection::ALL,
    digest::ALL,
    encoding::ALL,
    file::ALL,
    format::ALL,
    network::ALL,
    numeric::ALL,
    pattern::ALL,
    text::ALL,
    time::ALL,
    yaml_decode::ALL,
    yaml_encode::ALL,
];
const OF_EVALUATOR: [(&str, &str); 3] =
    [("can", "can(expression)"), ("convert", "convert(value, type)"), ("try", "try(expression, ...)")];

/// Its signature, as shown to someone who calls it wrongly, and its body.
pub(crate) struct Function(&'static str, fn(&mut Arguments, &mut Host) -> Outcome);

/// What a function may use besides its arguments.
pub(crate) struct Host<'a> {
    pub options: &'a Options<'a>,
    /// What is left of the evaluator's budget.
    pub room: usize,
}

enum Failure {
    Mistake(String),
    /// An argument is missing or of the wrong kind, so the signature is worth showing.
    Usage(String),
    Spent,
}

type Outcome<T = Value> = Result<T, Failure>;

fn mistake(message: impl ToString) -> Failure {
    Failure::Mistake(message.to_string())
}

impl From<Mismatch> for Failure {
    fn from(mismatch: Mismatch) -> Self {
        Self::Usage(format!("an item {mismatch}"))
    }
}

impl Host<'_> {
    /// A function whose work can outgrow its arguments pays for that work before doing it.
    fn spend(&mut self, count: usize, bytes_each: usize) -> Outcome<()> {
        self.room = count
            .checked_mul(bytes_each)
            .and_then(|bytes| self.room.checked_sub(bytes))
            .ok_or(Failure::Spent)?;
        Ok(())
    }
}

pub(crate) fn named(name: &Name) -> Evaluated<&'static Function> {
    let all = || GROUPS.iter().copied().flatten();
    all().find(|function| function.name() == name.text).ok_or_else(|| {
        if let Some((_, signature)) = OF_EVALUATOR.iter().find(|(own, _)| *own == name.text) {
            return Fault::new(name.at, format!("`{}` is called as {signature}", name.text));
        }
        let known = all().map(Function::name).chain(OF_EVALUATOR.map(|(name, _)| name));
        Fault::with_help(
            name.at,
            format!("there is no function named `{}`", name.text),
            did_you_mean(&name.text, known),
        )
    })
}

impl Function {
    fn name(&self) -> &'static str {
        self.0.split_once('(').map_or(self.0, |(name, _)| name)
    }

    pub(crate) fn call(&self, at: Span, arguments: Vec<Value>, host: &mut Host) -> Evaluated {
        let mut arguments = Arguments { rest: arguments.into_iter(), taken: 0 };
        let outcome = self.1(&mut arguments, host).and_then(|value| match arguments.is_empty() {
            true => Ok(value),
            false => Err(Failure::Usage("there are too many arguments".to_owned())),
        });
        outcome.map_err(|failure| match failure {
            Failure::Mistake(why) => Fault::new(at, format!("`{}` failed: {why}", self.name())),
            Failure::Usage(why) => Fault::with_help(
                at,
                format!("`{}` failed: {why}", self.name()),
                Some(format!("it is called as {}", self.0)),
            ),
            Failure::Spent => Fault::Spent(at),
        })
    }
}

struct Arguments {
    rest: std::vec::IntoIter<Value>,
    taken: usize,
}

impl Arguments {
    fn is_empty(&self) -> bool {
        self.rest.len() == 0
    }

    fn next<T>(&mut self, convert: impl FnOnce(Value) -> Result<T, Mismatch>) -> Outcome<T> {
        self.taken += 1;
        let value =
            self.rest.next().ok_or_else(|| Failure::Usage(format!("argument {} is missing", self.taken)))?;
        convert(value).map_err(|mismatch| Failure::Usage(format!("argument {} {mismatch}", self.taken)))
    }

    /// Every argument that is left.
    fn all<T>(&mut self, take: fn(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
        (0..self.rest.len()).map(|_| take(self)).collect()
    }

    fn value(&mut self) -> Outcome {
        self.next(Ok)
    }

    fn text(&mut self) -> Outcome<String> {
        self.next(Value::into_text)
    }

    fn number(&mut self) -> Outcome<Number> {
        self.next(|value| value.to_number())
    }

    fn integer(&mut self) -> Outcome<i64> {
        self.next(|value| value.to_integer())
    }

    fn size(&mut self) -> Outcome<usize> {
        self.next(|value| value.to_integer()?.try_into().map_err(|_| value.mismatch("zero or more")))
    }

    fn list(&mut self) -> Outcome<Vec<Value>> {
        self.next(Value::into_list)
    }

    fn texts(&mut self) -> Outcome<Vec<String>> {
        Ok(self.list()?.into_iter().map(Value::into_text).collect::<Result<_, _>>()?)
    }

    fn map(&mut self) -> Outcome<Map> {
        self.next(Value::into_map)
    }
}
