//! Rendering a task's templates, with what they ask of the servers.

use drover_jobspec::{
    Labels, Template,
    limits::MAX_QUERIES,
    runtime::{Finding, Index, Query, Step},
};
use drover_proto::record;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::{PATIENCE, Preparation, failed, while_trying};
use crate::{
    errand::{Errand, Render, Rendering, Sheet, Source},
    host::note,
    reconciler::Refusal,
    sync,
    template::Syntax,
};

const MEMORY: &str = "rendered";
/// How deep one lookup may depend on the result of another.
const MAX_ROUNDS: usize = 32;

/// What the task's files were last made from, and what came of it. It holds no secret.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    pub queries: Vec<Query>,
    pub findings: [u8; 32],
    /// Of each template's file.
    pub digests: Vec<[u8; 32]>,
}

pub(super) fn digest(findings: &[Finding]) -> [u8; 32] {
    Sha256::digest(record::encode(&findings).unwrap_or_default()).into()
}

impl Preparation {
    /// Returns the variables that they give the task.
    pub(super) async fn render_templates(&self) -> Result<Labels, Refusal> {
        if self.workload.task().templates.is_empty() {
            return Ok(Labels::new());
        }
        let before = self.recall();
        if let Some(Memory { queries, .. }) = before.as_ref().filter(|it| !it.queries.is_empty())
            && timeout(PATIENCE, self.look_up(queries, Index::default())).await.is_err()
            && let Ok(variables) = self.rendered_variables().await
        {
            self.tell(Step::Template, "The servers don't answer, so the templates stay as they were".into());
            return Ok(variables);
        }
        let (memory, variables) = self.render(before.as_ref()).await?;
        self.memorize(&memory).map(|()| variables)
    }

    /// Those in the files as they are now.
    pub(crate) async fn rendered_variables(&self) -> Result<Labels, Refusal> {
        if self.workload.task().templates.is_empty() {
            return Ok(Labels::new());
        }
        Ok(self.send(self.sheets(|_| true)?, Vec::new()).await?.variables)
    }

    /// Waits for as long as a variable is missing.
    pub(super) async fn render(&self, before: Option<&Memory>) -> Result<(Memory, Labels), Refusal> {
        let has_file = |it: &Template| {
            self.workload
                .steps_to(&it.dest_path)
                .is_ok_and(|path| self.workload.alloc_dir().join(path.join("/")).exists())
        };
        let sheets = self.sheets(|it| it.once && before.is_some() && has_file(it))?;
        let (mut queries, mut after, mut rounds) =
            (before.map(|it| it.queries.clone()).unwrap_or_default(), Index::default(), 0);
        while rounds < MAX_ROUNDS && queries.len() <= MAX_QUERIES {
            let (index, findings) =
                if queries.is_empty() { Default::default() } else { self.look_up(&queries, after).await };
            let known = queries.iter().cloned().zip(findings).collect::<Vec<_>>();
            let Rendering { queries: asked, missing, digests, variables } =
                self.send(sheets.clone(), known.clone()).await?;
            let used: Vec<_> = asked
                .iter()
                .filter_map(|query| known.iter().find(|(it, _)| it == query))
                .map(|(_, it)| it.clone())
                .collect();
            let is_answered = used.len() == asked.len();
            queries = asked.into_iter().collect();
            (after, rounds) = match missing {
                _ if !is_answered => (Index::default(), rounds + 1),
                None => return Ok((Memory { queries, findings: digest(&used), digests }, variables)),
                Some(path) => {
                    self.tell(
                        Step::Template,
                        format!("Waiting for the variable {path}, which does not exist"),
                    );
                    (index, 0)
                }
            };
        }
        Err(Refusal::lasting(format!(
            "the templates make more than {MAX_QUERIES} lookups, or nest them deeper than {MAX_ROUNDS}"
        )))
    }

    pub(super) async fn look_up(&self, queries: &[Query], after: Index) -> (Index, Vec<Finding>) {
        sync::look_up(&self.remote.line, self.workload.id(), &self.workload.task().name, queries, after).await
    }

    pub(super) fn recall(&self) -> Option<Memory> {
        note::read(&self.workload.private_file(MEMORY))
    }

    pub(super) fn memorize(&self, memory: &Memory) -> Result<(), Refusal> {
        self.remember(MEMORY, &record::encode(memory).map_err(failed("record what was rendered"))?)
    }

    async fn send(&self, sheets: Vec<Sheet>, findings: Vec<(Query, Finding)>) -> Result<Rendering, Refusal> {
        let environment = self.workload.environment(&Labels::new()).everything();
        Errand::Render(self.place(), Render { sheets, environment, findings })
            .run()
            .await
            .map_err(while_trying("render a template"))
    }

    fn sheets(&self, is_kept: impl Fn(&Template) -> bool) -> Result<Vec<Sheet>, Refusal> {
        let id = |id: Option<i64>| id.and_then(|id| i32::try_from(id).ok()?.try_into().ok());
        let sheet = |template: &Template| {
            let source = match template {
                _ if is_kept(template) => Source::Kept,
                Template { source_path, .. } if source_path.is_empty() => {
                    Source::Text(template.embedded_tmpl.clone())
                }
                Template { source_path, .. } => Source::File(self.workload.steps_to(source_path)?),
            };
            let (left, right) = template.delimiters();
            Ok(Sheet {
                source,
                syntax: Syntax {
                    delimiters: (left.into(), right.into()),
                    is_strict: template.err_missing_key,
                },
                destination: self.workload.steps_to(&template.dest_path)?,
                mode: u32::from_str_radix(&template.perms, 8).unwrap_or(0o644),
                owner: (id(template.uid), id(template.gid)),
                is_environment: template.envvars,
            })
        };
        self.workload.task().templates.iter().map(sheet).collect()
    }
}
