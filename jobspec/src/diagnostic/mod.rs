//! What Drover has to say about a job, and where in its file.

mod excerpt;
mod suggest;

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use excerpt::Excerpt;
pub(crate) use excerpt::{Document, Span};
pub(crate) use suggest::did_you_mean;

use crate::limits::MAX_DIAGNOSTICS;

const MAX_MESSAGE_CHARS: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    /// With ANSI colours, for a terminal.
    Coloured,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Severity {
    Error,
    Warning,
    Note,
}

/// One finding. It displays as one line; [`Diagnostic::render`] adds the excerpt of the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    severity: Severity,
    message: String,
    help: Option<String>,
    feature: Option<&'static str>,
    excerpt: Option<Box<Excerpt>>,
}

impl Diagnostic {
    fn new(severity: Severity, message: &str) -> Self {
        Self { severity, message: printable(message), help: None, feature: None, excerpt: None }
    }

    pub(crate) fn error(message: impl AsRef<str>) -> Self {
        Self::new(Severity::Error, message.as_ref())
    }

    pub(crate) fn warning(message: impl AsRef<str>) -> Self {
        Self::new(Severity::Warning, message.as_ref())
    }

    pub(crate) fn note(message: impl AsRef<str>) -> Self {
        Self::new(Severity::Note, message.as_ref())
    }

    pub(crate) fn help(self, help: impl AsRef<str>) -> Self {
        self.maybe_help(Some(help))
    }

    pub(crate) fn maybe_help(self, help: Option<impl AsRef<str>>) -> Self {
        Self { help: help.map(|help| printable(help.as_ref())).or(self.help), ..self }
    }

    pub(crate) fn has_help(&self) -> bool {
        self.help.is_some()
    }

    pub(crate) fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub(crate) fn about(self, feature: &'static str) -> Self {
        Self { feature: Some(feature), ..self }
    }

    /// Says which part of the job the message is about.
    pub(crate) fn within(self, part: &str) -> Self {
        if part.is_empty() {
            self
        } else {
            Self { message: printable(&format!("{part}: {}", self.message)), ..self }
        }
    }

    pub(crate) fn aside(self, remark: &str) -> Self {
        Self { message: format!("{} ({remark})", self.message), ..self }
    }

    pub(crate) fn at(self, document: &Document, span: Span) -> Self {
        Self { excerpt: Some(Box::new(Excerpt::new(document, span))), ..self }
    }

    /// The name of the feature that is refused or warned of, such as "the docker driver".
    pub fn feature(&self) -> Option<&str> {
        self.feature
    }

    /// The line of the file, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.excerpt.as_ref().map(|excerpt| excerpt.line)
    }

    /// In the manner of rustc, with no final newline.
    pub fn render(&self, style: Style) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let snippet = self.excerpt.as_ref().map(|excerpt| {
            Snippet::source(&excerpt.text)
                .path(&excerpt.file)
                .line_start(excerpt.line)
                .annotation(AnnotationKind::Primary.span(excerpt.marked.clone()))
        });
        let help = self.help.as_ref().map(|help| Level::HELP.message(help));
        let group = Group::with_title(level.primary_title(&self.message)).elements(snippet).elements(help);
        match style {
            Style::Plain => Renderer::plain(),
            Style::Coloured => Renderer::styled(),
        }
        .render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

/// Messages quote their input, which must neither drive a terminal nor flood it.
fn printable(text: &str) -> String {
    let mut shown = String::new();
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == MAX_MESSAGE_CHARS => return shown + "...",
            control if control.is_control() => shown.extend(control.escape_default()),
            plain => shown.push(plain),
        }
    }
    shown
}

/// Findings in the order that they were made. It displays as [`Diagnostics::render`] does, plain.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Diagnostics {
    shown: Vec<Diagnostic>,
    /// Counts repeats too, since each took work to make.
    offered: usize,
}

impl Diagnostics {
    pub(crate) fn push(&mut self, diagnostic: Diagnostic) {
        self.push_with(|| diagnostic);
    }

    /// Spares the work of making a finding that would not be shown.
    pub(crate) fn push_with(&mut self, make: impl FnOnce() -> Diagnostic) {
        self.offered += 1;
        if self.offered > MAX_DIAGNOSTICS {
            return;
        }
        let diagnostic = make();
        // A mistake in a loop is one mistake.
        if !self.shown.contains(&diagnostic) {
            self.shown.push(diagnostic);
        }
    }

    pub(crate) fn sort_by_line(&mut self) {
        self.shown.sort_by_key(Diagnostic::line);
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    pub fn len(&self) -> usize {
        self.shown.len()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Diagnostic> {
        self.shown.iter()
    }

    /// With an empty line between findings, and no final newline.
    pub fn render(&self, style: Style) -> String {
        let rest = (self.offered > MAX_DIAGNOSTICS)
            .then(|| Diagnostic::note(format!("only the first {} are shown", self.len())));
        self.iter().chain(&rest).map(|diagnostic| diagnostic.render(style)).collect::<Vec<_>>().join("\n\n")
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { shown: vec![diagnostic], offered: 1 }
    }
}

impl<'a> IntoIterator for &'a Diagnostics {
    type Item = &'a Diagnostic;
    type IntoIter = std::slice::Iter<'a, Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Style::Plain))
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Diagnostics {}
