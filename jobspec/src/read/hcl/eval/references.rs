//! Variables, and the `.name`, `[index]` and `[*]` that follow them.

use std::{borrow::Cow, collections::BTreeMap};

use super::{Definition, Evaluated, Evaluator, Fault, Map, Value};
use crate::{
    diagnostic::{Span, did_you_mean},
    read::hcl::syntax::{Expr, Kind, Step, StepKind},
};

/// Enough to find a near miss in any real file, and a bound on the search in others.
const MAX_SUGGESTION_CANDIDATES: usize = 200;

type Key = (Span, Value);

impl Evaluator<'_> {
    pub(super) fn traverse(&mut self, root: &Expr, steps: &[Step]) -> Evaluated {
        let Kind::Variable(name) = &root.kind else {
            let value = self.eval(root)?;
            return self.follow(value, steps);
        };
        let bound = self.bindings.iter().rposition(|(bound, _)| bound == name);
        if bound.is_none() && !matches!(name.as_str(), "var" | "local") {
            return self.runtime_variable(root, steps);
        }
        // Only the part that the keys select is copied.
        let (keys, rest) = self.keys(steps)?;
        let (start, keys) = match bound.and_then(|position| self.bindings.get(position)) {
            Some((_, value)) => (Cow::Borrowed(value), keys.as_slice()),
            None if name == "var" => defined(&self.variables, "variable", &keys)?,
            None => defined(&self.locals, "local", &keys)?,
        };
        let value = keys.iter().try_fold(start.as_ref(), select)?.clone();
        let value = self.weigh(root.at, value)?;
        self.follow(value, rest)
    }

    /// A name that the file does not define stays as it is written, for the node to fill in.
    fn runtime_variable(&mut self, root: &Expr, steps: &[Step]) -> Evaluated {
        let is_fixed = |step: &&Step| match &step.kind {
            StepKind::Attribute(_) => true,
            StepKind::Index(index) => matches!(index.kind, Kind::Literal(_)),
            StepKind::AttributeSplat | StepKind::FullSplat => false,
        };
        let (fixed, rest) = steps.split_at(steps.iter().take_while(is_fixed).count());
        let at = Span { start: root.at.start, end: fixed.last().map_or(root.at, |step| step.at).end };
        let text = &self.document.text;
        let before = text.get(..at.start).unwrap_or_default().trim_end_matches(' ');
        let after = text.get(at.end..).unwrap_or_default().trim_start_matches(' ');
        let with_spaces = Span { start: before.len(), end: text.len() - after.len() };
        let written = if before.ends_with("${") && after.starts_with('}') { with_spaces } else { at };
        self.charge(at, with_spaces.end.saturating_sub(with_spaces.start))?;
        let value = format!("${{{}}}", self.document.slice(written)).into();
        self.follow(value, rest)
    }

    /// The steps before the first splat, evaluated, and the others.
    fn keys<'s>(&mut self, steps: &'s [Step]) -> Evaluated<(Vec<Key>, &'s [Step])> {
        let mut keys = Vec::new();
        for step in steps {
            match &step.kind {
                StepKind::Attribute(name) => keys.push((step.at, self.weigh(step.at, name.as_str().into())?)),
                StepKind::Index(index) => keys.push((step.at, self.eval(index)?)),
                StepKind::AttributeSplat | StepKind::FullSplat => break,
            }
        }
        let rest = steps.split_at(keys.len()).1;
        Ok((keys, rest))
    }

    fn follow(&mut self, mut value: Value, steps: &[Step]) -> Evaluated {
        let (keys, rest) = self.keys(steps)?;
        if !keys.is_empty() {
            value = keys.iter().try_fold(&value, select)?.clone();
        }
        let Some((splat, rest)) = rest.split_first() else { return Ok(value) };
        let (spread, rest) = rest.split_at(match splat.kind {
            StepKind::FullSplat => rest.len(),
            _ => rest.iter().take_while(|step| matches!(step.kind, StepKind::Attribute(_))).count(),
        });
        let items = match value {
            Value::List(items) | Value::Set(items) => items,
            Value::Null => Vec::new(),
            single => vec![single],
        };
        self.deeper(splat.at, |this| {
            let each =
                |item| this.charge(splat.at, size_of::<Value>()).and_then(|()| this.follow(item, spread));
            let items = items.into_iter().map(each).collect::<Evaluated<Vec<_>>>()?;
            this.follow(items.into(), rest)
        })
    }
}

/// The variable or local that the first key names, and the other keys.
fn defined<'a>(
    all: &'a BTreeMap<String, Definition>,
    kind: &str,
    keys: &'a [Key],
) -> Evaluated<(Cow<'a, Value>, &'a [Key])> {
    let value_of = |name: &String, definition: &'a Definition| match definition {
        Definition::Known(value) => Ok(value),
        Definition::Pending => Err(Fault::Waits(name.clone())),
        Definition::Broken => Err(Fault::Reported),
    };
    let Some(((at, name), rest)) = keys.split_first() else {
        let whole =
            all.iter().map(|(name, definition)| Ok((name.clone(), value_of(name, definition)?.clone())));
        return Ok((Cow::Owned(whole.collect::<Evaluated<Map>>()?.into()), keys));
    };
    let name = name.clone().into_text().map_err(Fault::mismatch(*at, "a name"))?;
    let definition = all.get(&name).ok_or_else(|| {
        Fault::with_help(*at, format!("there is no {kind} named `{name}`"), suggestion(&name, all.keys()))
    })?;
    Ok((Cow::Borrowed(value_of(&name, definition)?), rest))
}

fn select<'a>(from: &'a Value, (at, key): &Key) -> Evaluated<&'a Value> {
    match from {
        Value::Map(entries) => {
            let key = key.clone().into_text().map_err(Fault::mismatch(*at, "a key"))?;
            let missing = || {
                Fault::with_help(
                    *at,
                    format!("this map has no key {key:?}"),
                    suggestion(&key, entries.keys()),
                )
            };
            entries.get(&key).ok_or_else(missing)
        }
        Value::List(items) => {
            let index = key.to_integer().map_err(Fault::mismatch(*at, "an index into a list"))?;
            let item = usize::try_from(index).ok().and_then(|index| items.get(index));
            item.ok_or_else(|| {
                Fault::new(*at, format!("a list of {} items has no index {index}", items.len()))
            })
        }
        other => Err(Fault::new(*at, format!("the value before this {}", other.mismatch("a list or a map")))),
    }
}

fn suggestion<'a>(written: &str, known: impl Iterator<Item = &'a String>) -> Option<String> {
    did_you_mean(written, known.take(MAX_SUGGESTION_CANDIDATES).map(String::as_str))
}
