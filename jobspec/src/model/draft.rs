//! A job as it was written: only the fields that its author set, each with its place in the file.

use std::collections::BTreeMap;

use crate::diagnostic::Span;

#[derive(Clone, Debug)]
pub(crate) struct Draft {
    /// `None` if it came from JSON, or is a default.
    pub at: Option<Span>,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Text(String),
    /// Also a duration, in nanoseconds.
    Integer(i64),
    Flag(bool),
    Any(serde_json::Value),
    List(Vec<Draft>),
    Map(BTreeMap<String, Draft>),
    /// Fields by their JSON names.
    Block(Vec<(&'static str, Draft)>),
}

impl From<Content> for Draft {
    fn from(content: Content) -> Self {
        Self { at: None, content }
    }
}

impl Draft {
    pub(crate) fn block(at: Option<Span>) -> Self {
        Self { at, content: Content::Block(Vec::new()) }
    }

    pub(crate) fn text(text: impl Into<String>) -> Self {
        Content::Text(text.into()).into()
    }

    pub(crate) fn fields(&self) -> &[(&'static str, Self)] {
        if let Content::Block(fields) = &self.content { fields } else { &[] }
    }

    pub(crate) fn items(&self) -> &[Self] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Self> {
        self.fields().iter().find(|(field, _)| *field == name).map(|(_, value)| value)
    }

    pub(crate) fn get_mut(&mut self, name: &str) -> Option<&mut Self> {
        let Content::Block(fields) = &mut self.content else { return None };
        fields.iter_mut().find(|(field, _)| *field == name).map(|(_, value)| value)
    }

    pub(crate) fn text_of(&self, name: &str) -> Option<&str> {
        if let Content::Text(text) = &self.get(name)?.content { Some(text) } else { None }
    }

    pub(crate) fn integer_of(&self, name: &str) -> Option<i64> {
        if let Content::Integer(number) = self.get(name)?.content { Some(number) } else { None }
    }

    /// The items of a field that is a list.
    pub(crate) fn each(&mut self, name: &str) -> &mut [Self] {
        match self.get_mut(name) {
            Some(Self { content: Content::List(items), .. }) => items,
            _ => &mut [],
        }
    }

    pub(crate) fn take(&mut self, name: &str) -> Option<Self> {
        let Content::Block(fields) = &mut self.content else { return None };
        let position = fields.iter().position(|(field, _)| *field == name)?;
        Some(fields.swap_remove(position).1)
    }

    /// The items of a field that is a list, which is then unset.
    pub(crate) fn take_items(&mut self, name: &str) -> Vec<Self> {
        match self.take(name) {
            Some(Self { content: Content::List(items), .. }) => items,
            _ => Vec::new(),
        }
    }

    pub(crate) fn set(&mut self, name: &'static str, value: impl Into<Self>) {
        self.take(name);
        if let Content::Block(fields) = &mut self.content {
            fields.push((name, value.into()));
        }
    }

    /// Sets a field unless the author did.
    pub(crate) fn fill(&mut self, name: &'static str, value: impl Into<Self>) {
        if self.get(name).is_none() {
            self.set(name, value);
        }
    }

    /// Takes from `parent` the fields that are not set here.
    pub(crate) fn inherit(&mut self, parent: &Self) {
        for (name, value) in parent.fields() {
            self.fill(name, value.clone());
        }
    }

    /// Adds to a field that is a list.
    pub(crate) fn push(&mut self, name: &'static str, item: Self) {
        match self.get_mut(name) {
            Some(Self { content: Content::List(items), .. }) => items.push(item),
            _ => self.set(name, Self { at: item.at, content: Content::List(vec![item]) }),
        }
    }

    /// Unsets those of `names` that hold an empty text, zero or false, so that their defaults apply.
    pub(crate) fn unset_blank(&mut self, names: &[&str]) {
        if let Content::Block(fields) = &mut self.content {
            fields.retain(|(name, value)| !(value.is_blank() && names.contains(name)));
        }
    }

    pub(crate) fn is_blank(&self) -> bool {
        match &self.content {
            Content::Text(text) => text.is_empty(),
            content => matches!(content, Content::Integer(0) | Content::Flag(false)),
        }
    }

    /// Roughly the bytes that a copy takes.
    pub(crate) fn weight(&self) -> usize {
        let inner = match &self.content {
            Content::Text(text) => text.len(),
            Content::Integer(_) | Content::Flag(_) => 0,
            Content::Any(value) => value.to_string().len(),
            Content::List(items) => items.iter().map(Self::weight).sum(),
            Content::Map(entries) => entries.iter().map(|(key, value)| key.len() + value.weight()).sum(),
            Content::Block(fields) => fields.iter().map(|(_, value)| value.weight()).sum(),
        };
        size_of::<Self>() + inner
    }
}
