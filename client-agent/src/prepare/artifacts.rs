//! A task's artifacts. They are fetched once, and a restart keeps them.

use std::time::Duration;

use drover_jobspec::{Artifact, Download, Labels, runtime::Step};
use tokio::time::timeout;

use super::{Preparation, while_trying};
use crate::{
    errand::{Errand, Fetch, Place, Shape},
    reconciler::Refusal,
};

const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

impl Preparation {
    pub(super) async fn fetch_artifacts(&self) -> Result<(), Refusal> {
        for (number, artifact) in self.workload.task().artifacts.iter().enumerate() {
            let done = format!("fetched-{number}");
            if !self.workload.private_file(&done).exists() {
                self.fetch(artifact).await?;
                self.remember(&done, &[])?;
            }
        }
        Ok(())
    }

    async fn fetch(&self, artifact: &Artifact) -> Result<(), Refusal> {
        let environment = self.workload.environment(&Labels::new());
        let download = Download::of(artifact, &|text| environment.interpolate(text))
            .map_err(|error| Refusal::lasting(error.to_string()))?;
        let shown = download.shown();
        self.tell(Step::Artifact, format!("Downloading {shown}"));
        let fetch = Fetch {
            download,
            destination: self.workload.steps_to(&artifact.relative_dest)?,
            shape: if artifact.getter_mode == "file" { Shape::File } else { Shape::Folder },
            staging: self.workload.private_file("staging"),
            limit_bytes: self.workload.node.config.artifact_limit_mb.saturating_mul(1 << 20),
        };
        let place = Place { user: self.place().user.filter(|_| artifact.chown), ..self.place() };
        let fetched = timeout(TIME_LIMIT, Errand::Fetch(place, Box::new(fetch)).run()).await;
        fetched
            .unwrap_or_else(|_| Err(Refusal::passing("it took more than 30 minutes".into())))
            .map_err(while_trying(format!("download {shown}")))
    }
}
