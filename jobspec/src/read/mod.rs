//! From a file's bytes to a complete [`Job`].
//!
//! HCL and JSON each become a draft of what the author wrote. Inheritance and the defaults that depend
//! on other fields are applied to the draft, and the model's own defaults fill the rest.

mod complete;
mod encoding;
mod files;
mod hcl;
mod json;

use std::str::FromStr;

pub use files::{Files, Folder};

use crate::{
    Diagnostic, Diagnostics, Job, Validation,
    diagnostic::Document,
    model::{draft::Draft, schema::Shaped},
    validate::{Origin, validate_from},
};

/// A file's content, and the name to call it by in messages.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
}

/// What an HCL file may draw on. A variable takes its value from the last of these that has one:
/// its default, `env`, `var_files`, `vars`.
#[derive(Clone, Default)]
pub struct Options<'a> {
    /// Names and values, as given to `--var`.
    pub vars: Vec<(String, String)>,
    pub var_files: Vec<Source<'a>>,
    /// The environment. `NOMAD_VAR_x` sets the variable `x`.
    pub env: Vec<(String, String)>,
    /// Without this, `file()` and its like are refused.
    pub files: Option<&'a dyn Files>,
}

/// A job that has been read, and not yet validated.
#[derive(Clone, Debug)]
pub struct Read {
    pub job: Job,
    /// Remarks on how the file is written, such as its use of HCL1.
    pub notes: Diagnostics,
    draft: Draft,
    document: Option<Document>,
}

impl Read {
    fn new(mut draft: Draft, notes: Diagnostics, document: Option<Document>) -> Result<Self, Diagnostics> {
        complete::job(&mut draft)?;
        Ok(Self { job: Job::from_draft(&draft), notes, draft, document })
    }

    /// False if the job left its namespace to the default.
    pub fn names_namespace(&self) -> bool {
        self.draft.get("Namespace").is_some()
    }

    /// As [`validate`](crate::validate), with findings that point at the file's lines.
    pub fn validate(&self) -> Validation {
        validate_from(
            &self.job,
            self.document.as_ref().map(|document| Origin { document, draft: &self.draft }),
        )
    }
}

/// Reads HCL2, HCL1 or JSON, whichever the content is.
pub fn read(source: Source<'_>, options: &Options<'_>) -> Result<Read, Diagnostics> {
    let document = encoding::decode(source)?;
    if json::is_json(&document) {
        if let Some((name, _)) = options.vars.first() {
            return Err(
                Diagnostic::error(format!("`{name}` can't be set: a JSON job has no variables")).into()
            );
        }
        let (draft, notes) = json::job_in(&document)?;
        return Read::new(draft, notes, Some(document));
    }
    let (draft, notes) = hcl::job(&document, options)?;
    Read::new(draft, notes, Some(document))
}

/// Reads a job in Nomad's JSON shape, with or without the `Job` wrapper.
pub fn read_json(value: &serde_json::Value) -> Result<Read, Diagnostics> {
    let (draft, notes) = json::job(value)?;
    Read::new(draft, notes, None)
}

impl FromStr for Job {
    type Err = Diagnostics;

    /// Reads a job that needs no variables and no other files. It is not validated.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        read(Source { name: "job", bytes: text.as_bytes() }, &Options::default()).map(|read| read.job)
    }
}
