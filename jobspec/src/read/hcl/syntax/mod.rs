//! Parses a file as HCL2, and failing that as HCL1.

mod hcl1;
mod hcl2;
mod prescan;
mod template;
mod tree;

pub(crate) use hcl2::expression;
pub(crate) use tree::*;

use crate::{
    Diagnostic, Diagnostics,
    diagnostic::{Document, Span},
};

pub(super) struct File {
    pub items: Vec<Item>,
    pub notes: Diagnostics,
}

pub(crate) struct SyntaxError {
    diagnostic: Diagnostic,
    at: Span,
    /// How far the parser got, which is past `at` when something is never closed.
    reached: usize,
    /// The file may well be HCL2, so HCL1 is not tried.
    is_limit: bool,
}

impl SyntaxError {
    fn new(diagnostic: Diagnostic, offset: usize) -> Self {
        Self { diagnostic, at: (offset..offset + 1).into(), reached: offset, is_limit: false }
    }

    pub(crate) fn in_file(self, document: &Document) -> Diagnostic {
        self.diagnostic.at(document, self.at)
    }
}

pub(super) fn parse(document: &Document) -> Result<File, Diagnostic> {
    let error = match hcl2::items(&document.text) {
        Ok(items) => return Ok(File { items, notes: Diagnostics::default() }),
        Err(error) if error.is_limit => return Err(error.in_file(document)),
        Err(error) => error,
    };
    let uses_hcl2 = |item: &Item| matches!(item.name.text.as_str(), "variable" | "variables" | "locals");
    match hcl1::items(&document.text) {
        // Taking such a file as HCL1 would leave its variables as text.
        Ok(items) if items.iter().any(uses_hcl2) => Err(error.in_file(document)),
        Ok(items) => Ok(File { items, notes: hcl1_note(document, error.at).into() }),
        // The parser that got further is likelier to have the author's version right.
        Err(other) if other.reached >= error.reached => Err(other.in_file(document)),
        Err(_) => Err(error.in_file(document)),
    }
}

fn hcl1_note(document: &Document, at: Span) -> Diagnostic {
    Diagnostic::note("this is not HCL2, so the file was read as HCL1")
        .help("HCL1 has no variables or functions, and Nomad has not read it since 1.9")
        .at(document, at)
}

/// A file of variables, which is always HCL2.
pub(super) fn assignments(document: &Document) -> Result<Vec<Item>, Diagnostic> {
    hcl2::items(&document.text).map_err(|error| error.in_file(document))
}
