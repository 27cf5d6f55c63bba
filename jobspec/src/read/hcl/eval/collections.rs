//! Objects, `for`, and blocks whose content is free-form.

use super::{Evaluated, Evaluator, Fault, Map, Value};
use crate::read::hcl::syntax::{Expr, For, Form, Item, Kind, Loop};

impl Evaluator<'_> {
    pub(super) fn object(&mut self, items: &[Item]) -> Evaluated {
        self.entries(items, Form::Attribute).map(Value::Map)
    }

    /// The content of a block such as `config`, in the form that Nomad's drivers expect: each block in
    /// it is a list of maps, and so is each object that is written out directly in a block.
    pub(crate) fn free_form<'i>(&mut self, items: impl IntoIterator<Item = &'i Item>) -> Evaluated<Map> {
        self.entries(items, Form::Block)
    }

    fn entries<'i>(&mut self, items: impl IntoIterator<Item = &'i Item>, within: Form) -> Evaluated<Map> {
        let mut map = Map::new();
        for item in items {
            self.charge(item.name.at, item.name.text.len() + size_of::<Item>())?;
            if item.form == Form::Attribute {
                let value = self.eval(&item.value)?;
                let is_wrapped =
                    within == Form::Block && matches!(item.value.kind, Kind::Body(_) | Kind::Object(_));
                map.insert(item.name.text.clone(), if is_wrapped { vec![value].into() } else { value });
                continue;
            }
            let block = self.labelled(item)?;
            match map.entry(item.name.text.clone()).or_default() {
                Value::List(blocks) => blocks.push(block),
                other => *other = vec![block].into(),
            }
        }
        Ok(map)
    }

    /// `name "a" { ... }` gives `{ a = [{ ... }] }`.
    fn labelled(&mut self, block: &Item) -> Evaluated {
        let content = self.deeper(block.name.at, |this| this.free_form(block.body()))?;
        block.labels.iter().rev().try_fold(Value::Map(content), |inner, label| {
            self.weigh(label.at, Map::from([(label.text.clone(), vec![inner].into())]).into())
        })
    }

    pub(super) fn computed_object(&mut self, entries: &[(Expr, Expr)]) -> Evaluated {
        let entry = |(key, value): &(Expr, Expr)| Ok((self.eval_text(key, "a key")?, self.eval(value)?));
        entries.iter().map(entry).collect::<Evaluated<Map>>().map(Value::Map)
    }

    pub(super) fn each(
        &mut self,
        over: &Loop,
        mut body: impl FnMut(&mut Self) -> Evaluated<()>,
    ) -> Evaluated<()> {
        let at = over.collection.at;
        let entries = self
            .eval(&over.collection)?
            .into_entries()
            .map_err(Fault::mismatch(at, "what `for` goes over"))?;
        entries.into_iter().try_for_each(|(key, value)| {
            self.charge(at, over.value.len() + over.key.as_ref().map_or(0, String::len))?;
            let bound =
                over.key.clone().map(|name| (name, key)).into_iter().chain([(over.value.clone(), value)]);
            self.with(bound.collect(), &mut body)
        })
    }

    pub(super) fn comprehension(&mut self, comprehension: &For) -> Evaluated {
        let For { over, key, value, groups, condition } = comprehension;
        let (mut list, mut map) = (Vec::new(), Map::new());
        self.each(over, |this| {
            if !condition.as_ref().map_or(Ok(true), |condition| this.eval_condition(condition))? {
                return Ok(());
            }
            let value = this.eval(value)?;
            let Some(key) = key else {
                list.push(value);
                return Ok(());
            };
            let name = this.eval_text(key, "a key")?;
            match map.get_mut(&name) {
                Some(Value::List(group)) if *groups => group.push(value),
                Some(_) => {
                    let help = "to gather the values of one key in a list, put `...` after the value";
                    return Err(Fault::with_help(
                        key.at,
                        format!("the key {name:?} comes up twice"),
                        Some(help),
                    ));
                }
                None => drop(map.insert(name, if *groups { vec![value].into() } else { value })),
            }
            Ok(())
        })?;
        Ok(if key.is_some() { map.into() } else { list.into() })
    }
}
