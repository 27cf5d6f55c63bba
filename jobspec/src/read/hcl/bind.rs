//! Matches a file's blocks and attributes to the fields of the model.

use std::collections::BTreeMap;

use super::{
    dynamic,
    eval::{Evaluated, Evaluator, Fault, Value},
    shorthand,
    syntax::{Expr, Form, Item, Kind, Name},
};
use crate::{
    Diagnostic, GoDuration, Job,
    diagnostic::{Span, did_you_mean},
    model::{
        draft::{Content, Draft},
        schema::{Block, Field, Shape, Shaped, Spelling},
    },
};

const JOB: Field = Field { rust: "job", json: "Job", hcl: Spelling::Named("job"), shape: Job::SHAPE };

/// One block: written out, or made by `dynamic`.
pub(super) struct Written<'a> {
    pub heading: Span,
    pub labels: &'a [Name],
    pub body: &'a [Item],
}

pub(super) fn job(job: &Item, evaluator: &mut Evaluator) -> Draft {
    let mut file = Draft::block(None);
    item(&JOB, job, &mut file, evaluator);
    file.take(JOB.json).unwrap_or(Draft::block(None))
}

/// `field` is the field that the block is, or is one of.
fn block(kind: &'static Block, field: &Field, written: &Written, evaluator: &mut Evaluator) -> Draft {
    let mut draft = Draft::block(Some(written.heading));
    let name = field.name();
    match (shorthand::label(kind, field), written.labels) {
        (Some(into), [Name { text, at }]) => draft.set(into, Draft { at: Some(*at), ..Draft::text(text) }),
        (None, []) => {}
        (Some(_), _) => {
            let error = Diagnostic::error(format!("a `{name}` block takes one label"));
            evaluator.error(written.heading, error.help(format!("write `{name} \"NAME\" {{`")));
        }
        (None, _) => evaluator.error(written.heading, no_labels(name)),
    }
    for entry in written.body {
        let is_dynamic = entry.form == Form::Block && entry.name.text == "dynamic";
        let key = entry.labels.first().filter(|_| is_dynamic).unwrap_or(&entry.name);
        match shorthand::fields(kind).find(|field| field.name() == key.text) {
            Some(field) if is_dynamic => {
                let expanded = dynamic::expand(entry, evaluator, |made, evaluator| {
                    nested(field, made, &mut draft, evaluator)
                });
                evaluator.report(expanded);
            }
            Some(field) => item(field, entry, &mut draft, evaluator),
            None => unknown(kind, name, key, entry.form, evaluator),
        }
    }
    shorthand::expand(kind, &mut draft, evaluator);
    draft
}

fn item(field: &Field, item: &Item, into: &mut Draft, evaluator: &mut Evaluator) {
    let Item { name, labels, form, value } = item;
    let cost =
        name.text.len() + labels.iter().map(|label| label.text.len()).sum::<usize>() + size_of::<Draft>();
    let charged = evaluator.charge(name.at, cost);
    if evaluator.report(charged).is_none() {
        return;
    }
    let is_map = matches!(field.shape, Shape::Map(_)) && field.shape.block().is_none();
    if *form == Form::Block || (is_map && matches!(value.kind, Kind::Body(_))) {
        return nested(
            field,
            &Written { heading: item.heading(), labels, body: item.body() },
            into,
            evaluator,
        );
    }
    if field.shape.block().is_some() {
        return assigned_blocks(field, item, into, evaluator);
    }
    let Some(value) = attribute(field.shape, item, evaluator) else { return };
    if into.get(field.json).is_some() {
        evaluator.note(name.at, set_twice(name));
    }
    into.set(field.json, value);
}

/// `resources = { ... }` or `service = [{ ... }]`, as HCL1 allowed.
fn assigned_blocks(
    field: &Field,
    Item { name, value, .. }: &Item,
    into: &mut Draft,
    evaluator: &mut Evaluator,
) {
    let help = format!("write `{} {{`, without the `=`", name.text);
    let each =
        if let Kind::List(items) = &value.kind { items.as_slice() } else { std::slice::from_ref(value) };
    for Expr { kind, .. } in each {
        let Kind::Body(body) = kind else {
            return evaluator
                .error(name.at, Diagnostic::error(format!("`{}` is a block", name.text)).help(help));
        };
        evaluator.note(
            name.at,
            Diagnostic::note("a block with `=` is HCL1, which Nomad no longer reads").help(&help),
        );
        nested(field, &Written { heading: name.at, labels: &[], body }, into, evaluator);
    }
}

/// Adds one block to a field.
fn nested(field: &Field, written: &Written, into: &mut Draft, evaluator: &mut Evaluator) {
    let name = field.name();
    match field.shape {
        Shape::List(&Shape::Block(kind)) => into.push(field.json, block(kind, field, written, evaluator)),
        Shape::Block(kind) => {
            if into.get(field.json).is_some() {
                let error = Diagnostic::error(format!("there is already a `{name}` block here"));
                evaluator.error(written.heading, error.help("merge the two"));
            }
            into.set(field.json, block(kind, field, written, evaluator));
        }
        Shape::Map(&Shape::Block(kind)) => {
            let draft = block(kind, field, written, evaluator);
            if let Some(label) = written.labels.first()
                && entries(into, field, written)
                    .is_some_and(|map| map.insert(label.text.clone(), draft).is_some())
            {
                evaluator.note(label.at, set_twice(label));
            }
        }
        Shape::Map(_) if !written.labels.is_empty() => evaluator.error(written.heading, no_labels(name)),
        Shape::Map(shape) => {
            let new = match shape {
                Shape::Any => free_form(written, evaluator),
                _ => written
                    .body
                    .iter()
                    .filter_map(|entry| Some((&entry.name, attribute(*shape, entry, evaluator)?)))
                    .collect(),
            };
            let Some(map) = entries(into, field, written) else { return };
            for (key, value) in new {
                if map.insert(key.text.clone(), value).is_some() {
                    evaluator.note(key.at, set_twice(key));
                }
            }
        }
        _ => {
            let error = Diagnostic::error(format!("`{name}` is an attribute, not a block"));
            evaluator.error(written.heading, error.help(format!("write `{name} = ...`")));
        }
    }
}

fn entries<'a>(
    draft: &'a mut Draft,
    field: &Field,
    written: &Written,
) -> Option<&'a mut BTreeMap<String, Draft>> {
    draft.fill(field.json, Draft { at: Some(written.heading), content: Content::Map(BTreeMap::new()) });
    if let Content::Map(entries) = &mut draft.get_mut(field.json)?.content { Some(entries) } else { None }
}

/// The entries of a block such as `config`. Blocks that share a name are one entry.
fn free_form<'a>(written: &Written<'a>, evaluator: &mut Evaluator) -> Vec<(&'a Name, Draft)> {
    let mut by_name: BTreeMap<&str, Vec<&Item>> = BTreeMap::new();
    for item in written.body {
        let namesakes = by_name.entry(&item.name.text).or_default();
        if namesakes.last().is_some_and(|last| last.form == Form::Attribute || item.form == Form::Attribute) {
            evaluator.note(item.name.at, set_twice(&item.name));
            namesakes.clear();
        }
        namesakes.push(item);
    }
    let entry = |items: Vec<&'a Item>| {
        let name = &items.first()?.name;
        let value = evaluator.free_form(items).map(|entry| entry.into_values().next().unwrap_or_default());
        let value = value.and_then(|value| evaluator.weigh(name.at, value));
        let value = evaluator.report(value).filter(|value| *value != Value::Null)?;
        Some((name, Draft { at: Some(name.at), content: Content::Any(value.into_json()) }))
    };
    by_name.into_values().filter_map(entry).collect()
}

/// `None` for `null`, which leaves a field unset, and after an error.
fn attribute(shape: Shape, item: &Item, evaluator: &mut Evaluator) -> Option<Draft> {
    let Item { name, value: expr, .. } = item;
    let draft =
        evaluator.charge(name.at, name.text.len()).and_then(|()| evaluator.eval(expr)).and_then(|value| {
            match value {
                Value::Null => Ok(None),
                value => typed(shape, evaluator.weigh(expr.at, value)?, expr.at, &format!("`{}`", name.text))
                    .map(Some),
            }
        });
    evaluator.report(draft).flatten()
}

fn typed(shape: Shape, value: Value, at: Span, subject: &str) -> Evaluated<Draft> {
    let wrong = Fault::mismatch(at, subject);
    let inner = || format!("each item of {subject}");
    let content = match (shape, value) {
        (Shape::Text, value) => Content::Text(value.into_text().map_err(wrong)?),
        (Shape::Flag, value) => Content::Flag(value.to_bool().map_err(wrong)?),
        (Shape::Duration, Value::Text(text)) => {
            Content::Integer(text.parse::<GoDuration>().map_err(|error| Fault::new(at, error.to_string()))?.0)
        }
        (Shape::Duration, value @ Value::Number(_)) | (Shape::Integer, value) => {
            Content::Integer(value.to_integer().map_err(wrong)?)
        }
        (Shape::Duration, value) => return Err(wrong(value.mismatch("a duration such as \"30s\""))),
        (Shape::Any, value) => Content::Any(value.into_json()),
        (Shape::List(shape), value) => {
            let (items, subject) = (value.into_list().map_err(wrong)?, inner());
            Content::List(
                items.into_iter().map(|item| typed(*shape, item, at, &subject)).collect::<Evaluated<_>>()?,
            )
        }
        (Shape::Map(shape), value) => {
            let (entries, subject) = (value.into_map().map_err(wrong)?, inner());
            let entries = entries.into_iter().filter(|(_, value)| *value != Value::Null);
            let entry = |(key, value)| Ok((key, typed(*shape, value, at, &subject)?));
            Content::Map(entries.map(entry).collect::<Evaluated<_>>()?)
        }
        (Shape::Block(_), value) => return Err(wrong(value.mismatch("a block"))),
    };
    Ok(Draft { at: Some(at), content })
}

fn unknown(kind: &'static Block, parent: &str, key: &Name, form: Form, evaluator: &mut Evaluator) {
    let charged = evaluator.charge(key.at, SUGGESTION_BYTES);
    if evaluator.report(charged).is_none() {
        return;
    }
    let noun = if form == Form::Block { "block" } else { "attribute" };
    let help = did_you_mean(&key.text, shorthand::fields(kind).map(Field::name))
        .or_else(|| shorthand::home_of(&key.text).map(|home| format!("it belongs in {home}")));
    evaluator.error(
        key.at,
        Diagnostic::error(format!("`{parent}` has no {noun} named `{}`", key.text)).maybe_help(help),
    );
}

/// What the search for a suggestion costs, in the budget's terms.
const SUGGESTION_BYTES: usize = 16 << 10;

fn no_labels(name: &str) -> Diagnostic {
    Diagnostic::error(format!("a `{name}` block takes no label")).help(format!("write `{name} {{`"))
}

fn set_twice(name: &Name) -> Diagnostic {
    Diagnostic::warning(format!("`{}` is set twice, and this later value wins", name.text))
}
