//! What the API says of one job, kept up to date by blocking queries.

use drover_proto::api::{Allocation, Deployment, Evaluation};
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{LocalBoxStream, select_all},
};

use crate::client::{Client, DeclaredJob, Indexed, JobName, RequestError};

#[derive(Default)]
pub(super) struct View {
    pub(super) evaluations: Indexed<Vec<Evaluation>>,
    pub(super) deployments: Indexed<Vec<Deployment>>,
    pub(super) allocations: Indexed<Vec<Allocation>>,
    /// `None` once it is purged.
    pub(super) job: Option<Indexed<DeclaredJob>>,
}

#[allow(clippy::large_enum_variant)] // Only one exists at a time.
pub(super) enum Change {
    Evaluations(Indexed<Vec<Evaluation>>),
    Deployments(Indexed<Vec<Deployment>>),
    Allocations(Indexed<Vec<Allocation>>),
    Job(Option<Indexed<DeclaredJob>>),
}

impl View {
    /// Each read is at least as new as the one before. So what a completed evaluation did is in
    /// the view, and so is the change to the job that ended a deployment or an allocation.
    pub(super) async fn read(client: &Client, job: &JobName) -> Result<Self, RequestError> {
        Ok(Self {
            evaluations: client.get_indexed(&job.route_to("evaluations")).await?,
            deployments: client.get_indexed(&job.route_to("deployments")).await?,
            allocations: client.get_indexed(&job.allocations()).await?,
            job: unless_purged(client.get_indexed(&job.route()).await)?,
        })
    }

    /// The parts arrive in any order, so only a view fresh from [`Self::read`] can be relied on.
    pub(super) fn changes<'a>(
        &self,
        client: &'a Client,
        job: &JobName,
    ) -> LocalBoxStream<'a, Result<Change, RequestError>> {
        let evaluations = client.watch(job.route_to("evaluations"), self.evaluations.index);
        let deployments = client.watch(job.route_to("deployments"), self.deployments.index);
        let allocations = client.watch(job.allocations(), self.allocations.index);
        let job = client.watch(job.route(), self.job.as_ref().map_or(0, |job| job.index));
        select_all([
            evaluations.map_ok(Change::Evaluations).boxed_local(),
            deployments.map_ok(Change::Deployments).boxed_local(),
            allocations.map_ok(Change::Allocations).boxed_local(),
            job.map(|job| unless_purged(job).map(Change::Job)).boxed_local(),
        ])
        .boxed_local()
    }

    pub(super) fn apply(&mut self, change: Change) {
        match change {
            Change::Evaluations(new) => self.evaluations = new,
            Change::Deployments(new) => self.deployments = new,
            Change::Allocations(new) => self.allocations = new,
            Change::Job(new) => self.job = new,
        }
    }

    pub(super) fn job(&self) -> Option<&DeclaredJob> {
        self.job.as_ref().map(|job| &job.value)
    }

    /// The rollout of the job's current version.
    pub(super) fn deployment(&self) -> Option<&Deployment> {
        let job = &self.job()?.standing;
        let is_current = |d: &&Deployment| d.job_version == job.version && d.create_index >= job.create_index;
        self.deployments.value.iter().filter(is_current).max_by_key(|deployment| deployment.create_index)
    }
}

fn unless_purged<T>(answer: Result<T, RequestError>) -> Result<Option<T>, RequestError> {
    match answer {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}
