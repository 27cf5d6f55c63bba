//! Writing and deleting variables.

use std::sync::Arc;

use drover_jobspec::{Labels, runtime::Index};

use super::Transaction;
use crate::{Refusal, Variable, VariableName};

impl Transaction<'_> {
    /// With no `items`, deletes it.
    pub(super) fn set_variable(
        &mut self,
        name: VariableName,
        items: Option<Labels>,
        check_index: Option<Index>,
    ) -> Result<(), Refusal> {
        if self.state.namespace(&name.namespace).is_none() {
            return Err(Refusal::UnknownNamespace(name.namespace));
        }
        let known = self.state.variable(&name);
        let actual = known.map(|known| known.modified.index).unwrap_or_default();
        if let Some(expected) = check_index.filter(|expected| *expected != actual) {
            return Err(Refusal::StaleVariable { expected, actual });
        }
        if known.map(|known| &known.items) == items.as_ref() {
            return Ok(());
        }
        let (created, modified) = (known.map_or(self.now, |known| known.created), self.now);
        match items {
            Some(items) => self
                .state
                .variables
                .insert(name.clone(), Arc::new(Variable { name, items, created, modified })),
            None => self.state.variables.remove(&name),
        };
        self.state.header.tables.variables = self.now.index;
        Ok(())
    }
}
