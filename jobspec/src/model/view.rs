//! A look at any part of a job without knowing its type.

use super::{
    GoDuration,
    schema::{Block, Field},
};

pub(crate) trait Viewed {
    fn view(&self) -> View<'_>;
}

/// One level of a value.
pub(crate) enum View<'a> {
    Absent,
    Text(&'a str),
    Integer(i64),
    Flag(bool),
    Duration(GoDuration),
    Any(&'a serde_json::Value),
    List(Vec<&'a dyn Viewed>),
    Map(Vec<(&'a str, &'a dyn Viewed)>),
    Block(&'static Block, Vec<Member<'a>>),
}

/// One field of a block, with its value.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub field: &'static Field,
    pub value: &'a dyn Viewed,
    pub is_default: bool,
}

impl<'a> Member<'a> {
    pub(super) fn all(block: &'static Block, values: &[(&'a dyn Viewed, bool)]) -> Vec<Self> {
        let members = block.fields.iter().zip(values);
        members.map(|(field, &(value, is_default))| Self { field, value, is_default }).collect()
    }
}

impl<'a> View<'a> {
    /// Empty for anything but a block.
    pub(crate) fn members(&self) -> &[Member<'a>] {
        if let Self::Block(_, members) = self { members } else { &[] }
    }

    /// What tells a block from others of its kind, if anything does.
    pub(crate) fn title(&self) -> Option<&'a str> {
        let names = |member: &&Member| matches!(member.field.json, "Name" | "Label" | "DestPath");
        match self.members().iter().find(names)?.value.view() {
            View::Text(title) if !title.is_empty() => Some(title),
            _ => None,
        }
    }
}
