//! `locals`, which may use each other in any order.

use std::collections::{BTreeMap, BTreeSet};

use super::{Definition, Evaluator, Fault};
use crate::read::hcl::syntax::{Form, Item};

impl Evaluator<'_> {
    pub(crate) fn define_locals<'i>(&mut self, items: impl Iterator<Item = &'i Item>) {
        let items: Vec<_> = items.collect();
        // As in Nomad, a later block may define a name again.
        let latest: BTreeMap<_, _> = items.iter().map(|item| (item.name.text.as_str(), *item)).collect();
        self.locals = latest.keys().map(|name| ((*name).to_owned(), Definition::Pending)).collect();
        for item in items {
            if matches!(self.locals.get(&item.name.text), Some(Definition::Pending)) {
                self.define_local(&item.name.text, &latest);
            }
        }
    }

    /// Keeps its own stack, since a chain of locals can be as long as the file.
    fn define_local(&mut self, name: &str, all: &BTreeMap<&str, &Item>) {
        let mut stack: Vec<&Item> = all.get(name).copied().into_iter().collect();
        let mut started = BTreeSet::from([name.to_owned()]);
        while let Some(&Item { ref name, form, ref value, .. }) = stack.last().copied() {
            let result = match form {
                Form::Attribute => self.eval(value).and_then(|value| self.weigh(name.at, value)),
                Form::Block => Err(Fault::new(name.at, format!("a local is written `{} = ...`", name.text))),
            };
            let result = match result {
                Err(Fault::Waits(other)) if started.insert(other.clone()) => {
                    stack.extend(all.get(other.as_str()));
                    continue;
                }
                Err(Fault::Waits(other)) => {
                    let message = format!("`local.{}` depends on itself, through `local.{other}`", name.text);
                    Err(Fault::new(name.at, message))
                }
                settled => settled,
            };
            let definition = self.report(result).map_or(Definition::Broken, Definition::Known);
            self.locals.insert(name.text.clone(), definition);
            stack.pop();
        }
    }
}
