//! Keeps the evaluations that tell clients what the scheduler did.

use std::{collections::BTreeMap, sync::Arc};

use drover_jobspec::runtime::{EvalId, Incarnation, Index};

use super::Transaction;
use crate::{Evaluation, EvaluationStatus, Shortfall, Trigger};

impl Transaction<'_> {
    /// A purged job has no routes left to show one at, so it gets none.
    pub(super) fn request_evaluation(&mut self, job: Incarnation, trigger: Trigger) -> Option<EvalId> {
        self.changes.jobs.insert(job);
        self.add_evaluation(job, trigger, EvaluationStatus::Pending)
    }

    /// The evaluation to which a pass that saw the log up to `seen` credits its placements.
    pub(super) fn evaluation_served(&self, job: Incarnation, seen: Index) -> Option<EvalId> {
        let mut newest_first = self.state.job(job)?.evaluations.iter().rev();
        newest_first
            .find(|it| it.status != EvaluationStatus::Complete && it.created.index <= seen)
            .map(|it| it.id)
    }

    pub(super) fn record_unplaced(
        &mut self,
        incarnation: Incarnation,
        unplaced: BTreeMap<String, Shortfall>,
    ) {
        let Some(job) = self.job_mut(incarnation).filter(|job| job.unplaced != unplaced) else { return };
        job.unplaced = unplaced.clone();
        if unplaced.is_empty() {
            self.state.blocked.remove(&incarnation);
        } else if self.state.blocked.insert(incarnation).is_none() {
            self.add_evaluation(incarnation, Trigger::UnplacedWork, EvaluationStatus::Blocked);
        }
        let status = if unplaced.is_empty() { EvaluationStatus::Complete } else { EvaluationStatus::Blocked };
        self.edit_evaluations(
            incarnation,
            |evaluation| evaluation.status == EvaluationStatus::Blocked,
            |evaluation| (evaluation.status, evaluation.unplaced) = (status, unplaced.clone()),
        );
    }

    pub(super) fn complete_evaluations(&mut self, incarnation: Incarnation, seen: Index) {
        let Some(job) = self.state.job(incarnation) else { return };
        let blocked =
            job.evaluations.iter().find(|it| it.status == EvaluationStatus::Blocked).map(|it| it.id);
        let unplaced = job.unplaced.clone();
        self.edit_evaluations(
            incarnation,
            |evaluation| evaluation.status == EvaluationStatus::Pending && evaluation.created.index <= seen,
            |evaluation| {
                evaluation.status = EvaluationStatus::Complete;
                evaluation.unplaced = unplaced.clone();
                evaluation.blocked = blocked;
            },
        );
    }

    fn add_evaluation(
        &mut self,
        incarnation: Incarnation,
        trigger: Trigger,
        status: EvaluationStatus,
    ) -> Option<EvalId> {
        let (id, now) = (self.mint.id(), self.now);
        let job = self.job_mut(incarnation).filter(|job| !job.purged)?;
        let evaluation = Evaluation {
            id,
            job: incarnation,
            spec_index: job.spec_index(),
            trigger,
            status,
            deployment: job.active_deployment().map(|deployment| deployment.id),
            unplaced: BTreeMap::new(),
            blocked: None,
            created: now,
            modified: now,
        };
        job.evaluations.push(Arc::new(evaluation));
        self.state.evaluation_owners.insert(id, incarnation);
        self.state.header.tables.evaluations = now.index;
        Some(id)
    }

    fn edit_evaluations(
        &mut self,
        job: Incarnation,
        chosen: impl Fn(&Evaluation) -> bool,
        edit: impl Fn(&mut Evaluation),
    ) {
        let now = self.now;
        let mut edited = false;
        for evaluation in
            self.job_mut(job).into_iter().flat_map(|job| &mut job.evaluations).filter(|it| chosen(it))
        {
            let evaluation = Arc::make_mut(evaluation);
            edit(evaluation);
            evaluation.modified = now;
            edited = true;
        }
        if edited {
            self.state.header.tables.evaluations = now.index;
        }
    }
}
