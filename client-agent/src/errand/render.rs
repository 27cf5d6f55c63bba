//! Rendering a task's templates to their files: all of them, or none while one lacks something.

use std::{
    collections::BTreeSet,
    io::{self, Read},
    sync::Arc,
};

use drover_jobspec::{
    Labels,
    runtime::{Finding, Query},
};
use rustix::process::{Gid, Resource, Uid};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Place, sink::Sink};
use crate::{
    reconciler::Refusal,
    template::{self, MAX_BYTES, Syntax, World},
    workload::steps_within,
};

const CPU_SECONDS: u64 = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Render {
    pub sheets: Vec<Sheet>,
    pub environment: Labels,
    pub findings: Vec<(Query, Finding)>,
}

/// One template. Its paths start at the allocation's folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sheet {
    pub source: Source,
    pub syntax: Syntax,
    pub destination: Vec<String>,
    pub mode: u32,
    pub owner: (Option<u32>, Option<u32>),
    /// It holds variables for the task.
    pub is_environment: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Source {
    Text(String),
    File(Vec<String>),
    /// The file stays as it was rendered before.
    Kept,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rendering {
    /// All that the templates asked for. If one of these had no finding, nothing was written.
    pub queries: BTreeSet<Query>,
    /// A variable that does not exist. If there is one, nothing was written.
    pub missing: Option<String>,
    /// Of each file.
    pub digests: Vec<[u8; 32]>,
    pub variables: Labels,
}

impl Render {
    pub(super) fn run(self, place: &Place) -> Result<Rendering, Refusal> {
        super::limit(Resource::Cpu, CPU_SECONDS);
        let (files, at) = (Sink::open(place, 0)?, place.clone());
        let read = move |path: &str| {
            text_of(
                &files,
                &steps_within(&at.alloc_dir, &at.task, path).ok_or(io::ErrorKind::PermissionDenied)?,
            )
        };
        let world = Arc::new(World::new(self.environment, self.findings, Box::new(read)));
        let mut sink = Sink::open(place, u64::MAX)?;
        let texts: Vec<_> = self.sheets.iter().map(|sheet| sheet.text(&sink, &world)).collect();
        let (queries, missing) = world.needs();
        let mut rendering = Rendering { queries, missing, ..Rendering::default() };
        if rendering.missing.is_some() || !world.knows(&rendering.queries) {
            return Ok(rendering);
        }
        let (texts, usual_owner) = (texts.into_iter().collect::<Result<Vec<_>, _>>()?, sink.owner);
        for (sheet, text) in self.sheets.iter().zip(&texts).filter(|(sheet, _)| sheet.is_environment) {
            rendering
                .variables
                .extend(template::variables(text).map_err(|cause| Refusal::lasting(sheet.blame(cause)))?);
        }
        for (sheet, text) in self.sheets.iter().zip(texts) {
            if !text_of(&sink, &sheet.destination).is_ok_and(|old| old == text) {
                sink.owner = (
                    sheet.owner.0.map(Uid::from_raw).or(usual_owner.0),
                    sheet.owner.1.map(Gid::from_raw).or(usual_owner.1),
                );
                sink.file(&sheet.destination, sheet.mode, &mut text.as_bytes())
                    .map_err(|error| Refusal::passing(sheet.blame(error)))?;
            }
            rendering.digests.push(Sha256::digest(text).into());
        }
        Ok(rendering)
    }
}

impl Sheet {
    fn text(&self, files: &Sink, world: &Arc<World>) -> Result<String, Refusal> {
        let unreadable = |path: &[String], error| {
            Refusal::passing(self.blame(format!("can't read {}: {error}", path.join("/"))))
        };
        let read = |path| text_of(files, path).map_err(|error| unreadable(path, error));
        let source = match &self.source {
            Source::Kept => return read(&self.destination),
            Source::File(path) => &read(path)?,
            Source::Text(text) => text,
        };
        template::render(source, &self.syntax, world).map_err(|error| Refusal::lasting(self.blame(error)))
    }

    fn blame(&self, cause: impl std::fmt::Display) -> String {
        format!("{}: {cause}", self.destination.join("/"))
    }
}

fn text_of(files: &Sink, path: &[String]) -> io::Result<String> {
    let text = io::read_to_string(files.read(path)?.take(MAX_BYTES as u64 + 1))?;
    if text.len() > MAX_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(text) }
}
