//! Where each value stands in a JSON file.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::{
    Diagnostic,
    diagnostic::{Document, Span},
};

/// The text of one value, as a slice of its document.
#[derive(Clone, Copy)]
pub(super) struct Located<'a> {
    document: &'a Document,
    text: &'a str,
}

impl<'a> Located<'a> {
    pub(super) fn root(document: &'a Document) -> Self {
        Self { document, text: document.text.trim() }
    }

    pub(super) fn span(self) -> Span {
        let start = self.text.as_ptr().addr().saturating_sub(self.document.text.as_ptr().addr());
        Span { start, end: start + self.text.len() }
    }

    pub(super) fn items(self) -> Vec<Self> {
        let items: Vec<&RawValue> = serde_json::from_str(self.text).unwrap_or_default();
        items.into_iter().map(|item| Self { text: item.get(), ..self }).collect()
    }

    pub(super) fn members(self) -> BTreeMap<String, Self> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(self.text).unwrap_or_default();
        members.into_iter().map(|(key, value)| (key, Self { text: value.get(), ..self })).collect()
    }

    pub(super) fn mark(place: Option<Self>, diagnostic: Diagnostic) -> Diagnostic {
        match place {
            Some(place) => diagnostic.at(place.document, place.span()),
            None => diagnostic,
        }
    }
}
