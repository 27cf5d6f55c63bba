//! Reads job files, with their variables, from the disk or standard input.

use std::{
    env,
    fs::File,
    io::{self, Read as _},
    path::{Path, PathBuf},
    sync::Arc,
};

use drover_jobspec::{Diagnostics, Folder, Job, Options, Read, Source, Style, limits::MAX_FILE_BYTES};

use crate::{
    client::Target,
    outcome::Error,
    terminal::{self, Line},
};

#[derive(Default, clap::Args)]
pub(crate) struct Variables {
    /// Set one of the file's variables; $NOMAD_VAR_NAME does the same
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = assignment)]
    values: Vec<(String, String)>,
    /// Read variables from an HCL or JSON file
    #[arg(long = "var-file", value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Variables {
    /// The same variables, as flags for another command.
    pub(crate) fn flags(&self) -> Vec<String> {
        let values = self.values.iter().map(|(name, value)| format!("--var={name}={value}"));
        self.files.iter().map(|file| format!("--var-file={}", file.display())).chain(values).collect()
    }

    pub(crate) fn reader(&self) -> Result<Reader<'_>, Error> {
        let files = self.files.iter().map(|path| Ok((name_of(path), contents(path)?)));
        Ok(Reader { values: &self.values, files: files.collect::<Result<_, Error>>()? })
    }

    /// The job in `path`, if Drover can run it. Prints the warnings.
    pub(crate) fn runnable_job(&self, path: &Path, target: &Target) -> Result<Arc<Job>, Error> {
        let refuse = |all: &[&Diagnostics]| Error::JobFile(render(all));
        let read = self.reader()?.read(path, &contents(path)?).map_err(|errors| refuse(&[&errors]))?;
        let validation = read.validate();
        if !validation.is_runnable() {
            return Err(refuse(&[&validation.errors, &validation.refusals]));
        }
        terminal::report(&Line::diagnostics(&render(&[&read.notes, &validation.warnings])));
        let named = read.names_namespace();
        let mut job = read.job;
        match target.namespace() {
            Some(namespace) if !named => job.namespace = namespace,
            Some(namespace) if namespace != job.namespace => terminal::warn(&format!(
                "the job file names namespace {}, which is used instead of {namespace}",
                job.namespace
            )),
            _ => {}
        }
        Ok(Arc::new(job))
    }
}

pub(crate) struct Reader<'a> {
    values: &'a [(String, String)],
    files: Vec<(String, Vec<u8>)>,
}

impl Reader<'_> {
    pub(crate) fn read(&self, path: &Path, bytes: &[u8]) -> Result<Read, Diagnostics> {
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
        let folder = Folder::new(parent.unwrap_or(Path::new(".")));
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.to_string_lossy().into_owned()))
        };
        let options = Options {
            vars: self.values.to_vec(),
            var_files: self.files.iter().map(|(name, bytes)| Source { name, bytes }).collect(),
            env: env::vars_os().filter_map(text).collect(),
            files: Some(&folder),
        };
        drover_jobspec::read(Source { name: &name_of(path), bytes }, &options)
    }
}

/// Reads one byte past the limit at most, which is enough for the parser to refuse it.
pub(crate) fn contents(path: &Path) -> Result<Vec<u8>, Error> {
    let (mut bytes, limit) = (Vec::new(), MAX_FILE_BYTES as u64 + 1);
    let read = if is_stdin(path) {
        io::stdin().take(limit).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes))
    };
    read.map(|_| bytes).map_err(|source| Error::Read { path: path.to_owned(), source })
}

pub(crate) fn render(all: &[&Diagnostics]) -> String {
    let some = all.iter().filter(|diagnostics| !diagnostics.is_empty());
    some.map(|diagnostics| format!("{}\n\n", diagnostics.render(Style::Plain).trim_end())).collect()
}

pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn name_of(path: &Path) -> String {
    if is_stdin(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}
