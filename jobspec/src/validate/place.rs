//! Names a part of a job, so that a finding can say where it is: in words, and in the file.

use crate::{
    Diagnostic, Job,
    diagnostic::Document,
    model::{
        draft::{Content, Draft},
        schema::{Field, Shaped},
        view::{Member, View, Viewed},
    },
};

/// The file that a job came from.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub document: &'a Document,
    pub draft: &'a Draft,
}

/// A path from the job, kept on the stack so that a valid job allocates nothing for it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    parent: Option<&'a Place<'a>>,
    /// The JSON name. Empty for the job itself.
    field: &'static str,
    part: Part<'a>,
}

#[derive(Clone, Copy)]
enum Part<'a> {
    Whole,
    Item(usize),
    Entry(&'a str),
}

impl<'a> Place<'a> {
    pub(super) const JOB: Self = Self { parent: None, field: "", part: Part::Whole };

    pub(super) fn field(&'a self, field: &'static str) -> Self {
        Self { parent: Some(self), field, part: Part::Whole }
    }

    pub(super) fn item(&'a self, field: &'static str, index: usize) -> Self {
        Self { parent: Some(self), field, part: Part::Item(index) }
    }

    pub(super) fn entry(&'a self, field: &'static str, key: &'a str) -> Self {
        Self { parent: Some(self), field, part: Part::Entry(key) }
    }

    /// What the job's author calls this field.
    pub(super) fn name(self) -> &'static str {
        self.schema().map_or(self.field, Field::name)
    }

    fn schema(self) -> Option<&'static Field> {
        let parent = self.parent?.schema().map_or(Job::SHAPE, |field| field.shape);
        parent.block()?.fields.iter().find(|field| field.json == self.field)
    }

    pub(super) fn mark(self, diagnostic: Diagnostic, job: &Job, origin: Option<Origin>) -> Diagnostic {
        let mut blocks: Vec<_> = self.ancestry().filter_map(|place| place.heading(job)).collect();
        blocks.reverse();
        let diagnostic = diagnostic.within(&blocks.join(", "));
        let Some(Origin { document, draft }) = origin else { return diagnostic };
        // A default has no line of its own, so the nearest block that was written stands in for it.
        match self.ancestry().find_map(|place| place.written(draft)?.at) {
            Some(span) => diagnostic.at(document, span),
            None => diagnostic,
        }
    }

    fn ancestry(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |place| place.parent.copied())
    }

    fn member(self, job: &Job) -> Option<Member<'_>> {
        let parent = self.parent?.value(job)?.view();
        let member = parent.members().iter().find(|member| member.field.json == self.field).copied();
        debug_assert!(member.is_some(), "no field is named {}", self.field);
        member
    }

    fn value(self, job: &Job) -> Option<&dyn Viewed> {
        if self.parent.is_none() {
            return Some(job);
        }
        let whole = self.member(job)?.value;
        match (self.part, whole.view()) {
            (Part::Whole, _) => Some(whole),
            (Part::Item(index), View::List(items)) => items.get(index).copied(),
            (Part::Entry(key), View::Map(entries)) => {
                entries.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
            }
            _ => None,
        }
    }

    /// Such as `task "web"`. `None` for anything but a block inside the job.
    fn heading(self, job: &Job) -> Option<String> {
        let view @ View::Block(..) = self.parent.and(self.value(job))?.view() else { return None };
        let name = match self.name() {
            "reserved_ports" => "port",
            name => name,
        };
        Some(view.title().map_or(name.to_owned(), |title| format!("{name} \"{title:.64}\"")))
    }

    fn written(self, job: &Draft) -> Option<&Draft> {
        let Some(parent) = self.parent else { return Some(job) };
        let whole = parent.written(job)?.get(self.field)?;
        match (self.part, &whole.content) {
            (Part::Item(index), Content::List(items)) => items.get(index),
            (Part::Entry(key), Content::Map(entries)) => entries.get(key).or(Some(whole)),
            _ => Some(whole),
        }
    }
}
