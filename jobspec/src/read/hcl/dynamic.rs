//! `dynamic "name" { for_each = ...  content { ... } }`, which makes one block for each item.

use super::{
    bind::Written,
    eval::{Evaluated, Evaluator, Fault, Map, Value},
    syntax::{Expr, Form, Item, Kind, Name},
};
use crate::diagnostic::did_you_mean;

const SETTINGS: [&str; 4] = ["for_each", "iterator", "labels", "content"];

/// What making one block costs, in the budget's terms.
const BLOCK_BYTES: usize = 512;

pub(super) fn expand(
    dynamic: &Item,
    evaluator: &mut Evaluator,
    mut add: impl FnMut(&Written, &mut Evaluator),
) -> Evaluated<()> {
    let heading = dynamic.heading();
    if let Some(Item { name, .. }) =
        dynamic.body().iter().find(|item| !SETTINGS.contains(&item.name.text.as_str()))
    {
        let help = did_you_mean(&name.text, SETTINGS)
            .unwrap_or("the block's own settings go inside `content`".into());
        return Err(Fault::with_help(
            name.at,
            format!("`dynamic` has no setting `{}`", name.text),
            Some(help),
        ));
    }
    let [for_each, iterator, labels, content] =
        SETTINGS.map(|name| dynamic.body().iter().find(|item| item.name.text == name));
    let given = [for_each, iterator, labels, content].iter().flatten().count();
    let content = content.filter(|content| content.form == Form::Block && given == dynamic.body().len());
    let ([kind], Some(for_each), Some(content)) = (dynamic.labels.as_slice(), for_each, content) else {
        return Err(Fault::new(
            heading,
            "a `dynamic` block takes one label, a `for_each` and one `content` block",
        ));
    };
    let iterator = match iterator.map(|iterator| &iterator.value) {
        None => &kind.text,
        Some(Expr { kind: Kind::Variable(name), .. }) => name,
        Some(other) => return Err(Fault::new(other.at, "`iterator` must be a name, without quotes")),
    };

    let items = evaluator
        .eval(&for_each.value)?
        .into_entries()
        .map_err(Fault::mismatch(for_each.value.at, "`for_each`"))?;
    items.into_iter().try_for_each(|(key, value)| {
        evaluator.charge(heading, BLOCK_BYTES + iterator.len())?;
        let current = Map::from([("key".to_owned(), key), ("value".to_owned(), value)]);
        evaluator.with(vec![(iterator.clone(), current.into())], |evaluator| {
            let labels =
                labels.map(|labels| names(&labels.value, evaluator)).transpose()?.unwrap_or_default();
            add(&Written { heading, labels: &labels, body: content.body() }, evaluator);
            Ok(())
        })
    })
}

fn names(labels: &Expr, evaluator: &mut Evaluator) -> Evaluated<Vec<Name>> {
    let at = labels.at;
    let labels = evaluator.eval(labels)?.into_list().map_err(Fault::mismatch(at, "`labels`"))?;
    let name =
        |label: Value| Ok(Name { text: label.into_text().map_err(Fault::mismatch(at, "a label"))?, at });
    labels.into_iter().map(name).collect()
}
