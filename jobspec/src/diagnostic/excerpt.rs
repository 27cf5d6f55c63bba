//! Places in a file.

use std::ops::Range;

use super::printable;

/// How much of a very long line is shown on each side of the place.
const CONTEXT_BYTES: usize = 200;

/// A range of bytes in a [`Document`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl From<Range<usize>> for Span {
    fn from(Range { start, end }: Range<usize>) -> Self {
        Self { start, end }
    }
}

/// A file's text, decoded.
#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub name: String,
    pub text: String,
}

impl Document {
    pub(crate) fn slice(&self, span: Span) -> &str {
        self.text.get(span.start..span.end).unwrap_or_default()
    }
}

/// The first line of a span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Excerpt {
    pub file: String,
    pub line: usize,
    pub text: String,
    pub marked: Range<usize>,
}

impl Excerpt {
    pub(super) fn new(document: &Document, span: Span) -> Self {
        let whole = document.text.trim_end();
        let (before, after) = whole.split_at(whole.floor_char_boundary(span.start));
        let line = 1 + before.bytes().filter(|byte| *byte == b'\n').count();
        let before = before.rsplit('\n').next().unwrap_or_default();
        let before = before.split_at(before.ceil_char_boundary(before.len().saturating_sub(CONTEXT_BYTES))).1;
        let after = after.lines().next().unwrap_or_default();
        let after = after.split_at(after.floor_char_boundary(CONTEXT_BYTES)).0;
        let (marked, after) = after.split_at(after.floor_char_boundary(span.end.saturating_sub(span.start)));

        let [before, marked, after] = [before, marked, after]
            .map(|part| part.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}"));
        Self {
            file: printable(&document.name),
            line,
            marked: before.len()..before.len() + marked.len(),
            text: before + &marked + &after,
        }
    }
}
