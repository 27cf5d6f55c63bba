//! Input variables: their declarations, and the values that the caller gives them.

use std::collections::BTreeMap;

use super::{
    blocks,
    eval::{Definition, Evaluated, Evaluator, Fault, Type, Value},
    syntax::{self, Expr, Form, Item, Name},
};
use crate::{
    Diagnostic, Options, Source,
    diagnostic::{Document, did_you_mean},
    read::{encoding, json},
};

const SETTINGS: [&str; 5] = ["type", "default", "description", "validation", "sensitive"];

struct Declaration<'a> {
    name: &'a Name,
    wanted: Option<&'a Expr>,
    default: Option<&'a Expr>,
    rules: Vec<&'a Item>,
}

/// A value from outside the job file.
enum Given<'a> {
    /// Its meaning depends on the variable's type.
    Text(&'a str),
    Value(Value),
}

struct Input<'a> {
    given: Given<'a>,
    /// Where it came from, for messages.
    from: String,
}

pub(super) fn define(items: &[Item], options: &Options, evaluator: &mut Evaluator) {
    let declarations = declarations(items, evaluator);
    let mut inputs = inputs(options, &declarations, evaluator);
    for (name, declaration) in &declarations {
        let value = declaration.value(inputs.remove(*name), options, evaluator);
        let definition = evaluator.report(value).map_or(Definition::Broken, Definition::Known);
        evaluator.variables.insert((*name).to_owned(), definition);
    }
    for declaration in declarations.values() {
        for rule in &declaration.rules {
            let verdict = declaration.check(rule, evaluator);
            evaluator.report(verdict);
        }
    }
}

fn declarations<'a>(items: &'a [Item], evaluator: &mut Evaluator) -> BTreeMap<&'a str, Declaration<'a>> {
    let short = blocks(items, "variables").flat_map(Item::body);
    let mut all: Vec<_> = short
        .map(|item| Declaration {
            name: &item.name,
            wanted: None,
            default: Some(&item.value),
            rules: Vec::new(),
        })
        .collect();
    all.extend(blocks(items, "variable").filter_map(|block| Declaration::of(block, evaluator)));
    let mut by_name = BTreeMap::new();
    for declaration in all {
        let Name { text, at } = declaration.name;
        if by_name.insert(text.as_str(), declaration).is_some() {
            evaluator.error(*at, Diagnostic::error(format!("the variable `{text}` is declared twice")));
        }
    }
    by_name
}

fn inputs<'a>(
    options: &'a Options,
    declared: &BTreeMap<&str, Declaration>,
    evaluator: &mut Evaluator,
) -> BTreeMap<String, Input<'a>> {
    let undeclared = |make: fn(String) -> Diagnostic, name: &str, from: &str| {
        let message = format!("{from} sets `{name}`, and the job declares no such variable");
        (!declared.contains_key(name))
            .then(|| make(message).maybe_help(did_you_mean(name, declared.keys().copied())))
    };
    let mut inputs = BTreeMap::new();
    for (variable, text) in &options.env {
        if let Some(name) = variable.strip_prefix("NOMAD_VAR_") {
            inputs.insert(name.to_owned(), Input { given: Given::Text(text), from: variable.clone() });
        }
    }
    for file in &options.var_files {
        let values = values_in(*file, options).map_err(|error| evaluator.errors.push(error));
        for (name, value) in values.unwrap_or_default() {
            // One file of variables often serves many jobs.
            undeclared(Diagnostic::warning, &name, file.name)
                .into_iter()
                .for_each(|note| evaluator.notes.push(note));
            inputs.insert(name, Input { given: Given::Value(value), from: file.name.to_owned() });
        }
    }
    for (name, text) in &options.vars {
        undeclared(Diagnostic::error, name, "--var")
            .into_iter()
            .for_each(|error| evaluator.errors.push(error));
        inputs.insert(name.clone(), Input { given: Given::Text(text), from: "--var".to_owned() });
    }
    inputs
}

fn values_in(file: Source, options: &Options) -> Result<Vec<(String, Value)>, Diagnostic> {
    let document = encoding::decode(file)?;
    if json::is_json(&document) {
        let values: serde_json::Map<_, _> = serde_json::from_str(&document.text)
            .map_err(|error| Diagnostic::error(format!("{} is not a JSON object: {error}", file.name)))?;
        return Ok(values.into_iter().map(|(name, value)| (name, value.into())).collect());
    }
    let mut evaluator = Evaluator::new(&document, options);
    let assignment = |Item { name, form, value, .. }: Item| match form {
        Form::Attribute => Ok((name.text, evaluator.eval_alone(&value)?)),
        Form::Block => {
            Err(Diagnostic::error("a file of variables holds only `name = value`").at(&document, name.at))
        }
    };
    syntax::assignments(&document)?.into_iter().map(assignment).collect()
}

impl<'a> Declaration<'a> {
    fn of(block: &'a Item, evaluator: &mut Evaluator) -> Option<Self> {
        let [name] = block.labels.as_slice() else {
            evaluator.error(
                block.heading(),
                Diagnostic::error("a variable is written `variable \"NAME\" { ... }`"),
            );
            return None;
        };
        let mut declaration = Self { name, wanted: None, default: None, rules: Vec::new() };
        for item in block.body() {
            match item.name.text.as_str() {
                "type" => declaration.wanted = Some(&item.value),
                "default" => declaration.default = Some(&item.value),
                "validation" => declaration.rules.push(item),
                "description" => {}
                "sensitive" => {
                    let warning =
                        Diagnostic::warning("`sensitive` hides nothing: the value is stored in the job");
                    evaluator.note(item.name.at, warning);
                }
                other => {
                    let error = Diagnostic::error(format!("a variable has no setting `{other}`"));
                    evaluator.error(item.name.at, error.maybe_help(did_you_mean(other, SETTINGS)));
                }
            }
        }
        Some(declaration)
    }

    fn value(&self, input: Option<Input>, options: &Options, evaluator: &mut Evaluator) -> Evaluated {
        let Name { text: name, at } = self.name;
        let default = self.default.map(|default| evaluator.eval(default)).transpose()?;
        let wanted =
            self.wanted.map(Type::of).transpose()?.or_else(|| default.as_ref().and_then(Type::implied_by));
        let (value, from) = match (input, default) {
            (Some(Input { given: Given::Value(value), from }), _) => (value, from),
            (Some(Input { given: Given::Text(text), from }), _) => {
                let value = interpret(text, wanted.as_ref(), options).map_err(|error| {
                    let message = format!("the value of `{name}` from {from} can't be read: {error}");
                    Fault::with_help(*at, message, Some("write it as in a job file, such as [\"a\", \"b\"]"))
                })?;
                (value, from)
            }
            (None, Some(default)) => (default, "its default".to_owned()),
            (None, None) => {
                let help = format!(
                    "give it a `default`, or set it with --var {name}=..., --var-file or NOMAD_VAR_{name}"
                );
                return Err(Fault::with_help(*at, format!("the variable `{name}` has no value"), Some(help)));
            }
        };
        let value = wanted.unwrap_or(Type::Any).convert(evaluator.weigh(*at, value)?);
        value.map_err(|unfit| Fault::new(*at, format!("the value of `{name}`, from {from}, {unfit}")))
    }

    fn check(&self, rule: &Item, evaluator: &mut Evaluator) -> Evaluated<()> {
        let setting =
            |name: &str| rule.body().iter().find(|item| item.name.text == name).map(|item| &item.value);
        let (Some(condition), Some(message), 2) =
            (setting("condition"), setting("error_message"), rule.body().len())
        else {
            return Err(Fault::new(
                rule.name.at,
                "a `validation` block holds a `condition` and an `error_message`",
            ));
        };
        if evaluator.eval_condition(condition)? {
            return Ok(());
        }
        let message = evaluator.eval_text(message, "`error_message`")?;
        Err(Fault::new(condition.at, format!("the value of `{}` is not valid: {message}", self.name.text)))
    }
}

/// Text from the command line is taken as it is, unless the variable holds a collection.
fn interpret(text: &str, wanted: Option<&Type>, options: &Options) -> Result<Value, Diagnostic> {
    if matches!(wanted, None | Some(Type::Text | Type::Number | Type::Bool)) {
        return Ok(Value::normalised(text));
    }
    let document = Document { name: "the value".to_owned(), text: text.trim().to_owned() };
    let expression = syntax::expression(&document.text).map_err(|error| error.in_file(&document))?;
    Evaluator::new(&document, options).eval_alone(&expression)
}
