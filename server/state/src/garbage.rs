//! Finds what can be collected. Whatever has ended can: nothing waits on its node or its successor.

use std::{collections::BTreeSet, time::Duration};

use drover_jobspec::runtime::{AllocId, DeploymentId, EvalId, Incarnation, NodeId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{EvaluationStatus, JobRecord, JobStatus, Stamp, State};

/// How long each kind is kept after it ends. The default, all zero, is a forced collection.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ages {
    pub job: Duration,
    /// For allocations too.
    pub evaluation: Duration,
    pub deployment: Duration,
    pub node: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Garbage {
    /// With whatever it still owns.
    Job(Incarnation),
    Deployment(DeploymentId),
    Evaluation(EvalId),
    Allocation(AllocId),
    Node(NodeId),
}

impl State {
    /// Parts come before their owner, so a sweep may be cut into batches anywhere, and no entry has
    /// a large job to remove at once.
    pub fn garbage<'a>(&'a self, now: Timestamp, ages: &'a Ages) -> impl Iterator<Item = Garbage> + 'a {
        let down =
            self.nodes().filter(move |node| !node.is_ready() && now.since(node.modified.at) >= ages.node);
        let of_jobs = self.jobs().flat_map(move |job| self.garbage_of(job, now, ages));
        of_jobs.chain(down.map(|node| Garbage::Node(node.id)))
    }

    fn garbage_of(&self, job: &JobRecord, now: Timestamp, ages: &Ages) -> Vec<Garbage> {
        // Collecting its parts is activity too, so a job's age counts from its stop.
        let goes_whole = job.status() == JobStatus::Dead && now.since(job.current.submitted.at) >= ages.job;
        let is_old = |since: Stamp, age| goes_whole || now.since(since.at) >= age;

        let mut garbage = Vec::new();
        // A live allocation's links stay good, and so does the answer to "how did the last rollout go?".
        let last = job.deployments.last().filter(|_| !job.current.stopped);
        let mut deployments: BTreeSet<DeploymentId> = last.map(|last| last.id).into_iter().collect();
        let mut evaluations = BTreeSet::new();
        for allocation in self.allocations_of(job) {
            match allocation.ended {
                Some(ended) if is_old(ended, ages.evaluation) => {
                    garbage.push(Garbage::Allocation(allocation.id()))
                }
                Some(_) => {}
                None => {
                    deployments.extend(allocation.trial.map(|trial| trial.deployment));
                    evaluations.extend(allocation.evaluation);
                }
            }
        }
        garbage.extend(
            (job.deployments.iter())
                .filter(|it| !deployments.contains(&it.id) && is_old(it.modified, ages.deployment))
                .map(|it| Garbage::Deployment(it.id)),
        );
        garbage.extend(
            (job.evaluations.iter())
                .filter(|it| it.status == EvaluationStatus::Complete)
                .filter(|it| !evaluations.contains(&it.id) && is_old(it.modified, ages.evaluation))
                .map(|it| Garbage::Evaluation(it.id)),
        );
        garbage.extend(goes_whole.then_some(Garbage::Job(job.incarnation)));
        garbage
    }
}
