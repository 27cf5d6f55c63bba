//! Submitting, reverting and stopping. Each makes a new version, and in the same entry ends the
//! deployment and stops the allocations that the version has no place for.

use std::{collections::BTreeMap, mem, sync::Arc};

use drover_jobspec::{
    Job,
    runtime::{Incarnation, Index, Version},
};

use super::Transaction;
use crate::{
    Cancellation, DeploymentStatus, JobName, JobRecord, JobVersion, Outcome, Receipt, Refusal, StopCause,
    Trigger, Urgency,
};

impl Transaction<'_> {
    pub(super) fn submit(
        &mut self,
        mut spec: Arc<Job>,
        check_index: Option<Index>,
        preserve_counts: bool,
    ) -> Outcome {
        let name = JobName::of(&spec);
        if self.state.namespace(&name.namespace).is_none() {
            return Err(Refusal::UnknownNamespace(name.namespace));
        }
        let existing = self.state.job_named(&name);
        let actual = existing.map(JobRecord::spec_index).unwrap_or_default();
        if let Some(expected) = check_index.filter(|expected| *expected != actual) {
            return Err(Refusal::StaleCheckIndex { expected, actual });
        }
        let Some(job) = existing else {
            let incarnation = self.create_job(name, spec);
            return Ok(self.submitted(incarnation));
        };
        if preserve_counts {
            for group in &mut Arc::make_mut(&mut spec).task_groups {
                group.count = job.spec().group(&group.name).map_or(group.count, |known| known.count);
            }
        }
        let incarnation = job.incarnation;
        // The same file again changes nothing, unless it is to start a stopped job or retry a failed one.
        if *job.spec() != spec || job.current.stopped || job.halted {
            self.run_version(incarnation, spec);
        }
        Ok(self.submitted(incarnation))
    }

    pub(super) fn revert(&mut self, name: &JobName, to: Version, check_version: Option<Version>) -> Outcome {
        let job = self.named(name)?;
        let actual = job.current.version;
        if let Some(expected) = check_version.filter(|expected| *expected != actual) {
            return Err(Refusal::StaleCheckVersion { expected, actual });
        }
        if to == actual {
            return Err(Refusal::RevertToCurrent(to));
        }
        let target = job.versions().find(|shown| shown.version == to).ok_or(Refusal::UnknownVersion(to))?;
        let (incarnation, spec) = (job.incarnation, target.spec.clone());
        self.run_version(incarnation, spec);
        Ok(self.submitted(incarnation))
    }

    pub(super) fn stop_job(&mut self, name: &JobName, purge: bool, urgency: Urgency) -> Outcome {
        let job = self.named(name)?;
        let incarnation = job.incarnation;
        if !job.current.stopped {
            self.add_version(incarnation, job.spec().clone(), true);
            self.end_deployment(incarnation, DeploymentStatus::Cancelled(Cancellation::JobStopped), urgency);
        }
        self.close_surplus_slots(incarnation, StopCause::JobStopped, urgency);
        if purge {
            self.state.names.remove(name);
            if let Some(job) = self.decide(incarnation) {
                job.purged = true;
            }
        }
        let evaluation = self.request_evaluation(incarnation, Trigger::JobStopped);
        Ok(self.receipt(incarnation, evaluation))
    }

    pub(super) fn evaluate(&mut self, name: &JobName, retry_now: bool) -> Outcome {
        let incarnation = self.named(name)?.incarnation;
        if retry_now && let Some(job) = self.decide(incarnation) {
            for group in job.groups.values_mut() {
                group.edit_slots(.., |slot| {
                    slot.main.forgive();
                    slot.second.forgive();
                });
            }
        }
        let evaluation = self.request_evaluation(incarnation, Trigger::Forced);
        Ok(self.receipt(incarnation, evaluation))
    }

    pub(super) fn run_version(&mut self, incarnation: Incarnation, spec: Arc<Job>) {
        self.end_deployment(
            incarnation,
            DeploymentStatus::Cancelled(Cancellation::NewerVersion),
            Urgency::Graceful,
        );
        self.add_version(incarnation, spec, false);
        self.close_surplus_slots(incarnation, StopCause::NotNeeded, Urgency::Graceful);
        self.start_deployment(incarnation);
    }

    /// Stops whatever sits beyond each group's count.
    pub(super) fn close_surplus_slots(
        &mut self,
        incarnation: Incarnation,
        cause: StopCause,
        urgency: Urgency,
    ) {
        let Some(job) = self.job_mut(incarnation) else { return };
        let mut surplus = Vec::new();
        let firsts: Vec<u32> = job.groups.keys().map(|name| job.count(name)).collect();
        let is_stopped = job.current.stopped;
        for (group, first) in job.groups.values_mut().zip(firsts) {
            group.edit_slots(first.., |slot| {
                slot.version = None;
                slot.main.close();
                surplus.extend(slot.main.holder());
                // A canary answers to its deployment, but a stop's urgency is for everything.
                surplus.extend(slot.second.holder().filter(|_| is_stopped));
            });
        }
        for id in surplus {
            self.order_stop(id, cause, urgency);
        }
    }

    fn create_job(&mut self, name: JobName, spec: Arc<Job>) -> Incarnation {
        let incarnation = Incarnation(self.now.index.0);
        let job = JobRecord {
            incarnation,
            name: name.clone(),
            purged: false,
            groups: spec.task_groups.iter().map(|group| (group.name.clone(), Default::default())).collect(),
            current: JobVersion {
                version: Version(0),
                spec,
                stopped: false,
                stable: false,
                submitted: self.now,
            },
            earlier: Default::default(),
            fallback: None,
            halted: false,
            unplaced: BTreeMap::new(),
            deployments: Vec::new(),
            evaluations: Vec::new(),
            basis: 0,
            activity: self.now,
            allocations: Default::default(),
            history: Default::default(),
        };
        self.state.jobs.insert(incarnation, Arc::new(job));
        self.state.names.insert(name, incarnation);
        self.start_deployment(incarnation);
        incarnation
    }

    fn add_version(&mut self, incarnation: Incarnation, spec: Arc<Job>, stopped: bool) {
        let submitted = self.now;
        let Some(job) = self.decide(incarnation) else { return };
        for group in &spec.task_groups {
            job.groups.entry(group.name.clone()).or_default();
        }
        let next =
            JobVersion { version: job.current.version.next(), spec, stopped, stable: false, submitted };
        let previous = mem::replace(&mut job.current, next);
        job.earlier.insert(previous.version, previous);
        job.halted = false;
        // A stopped job may be collected at any time, so nothing after a stop may depend on it.
        job.fallback = job.fallback.filter(|_| !stopped);
        self.record_unplaced(incarnation, BTreeMap::new());
        self.forget_unused_versions(incarnation);
    }

    fn submitted(&mut self, incarnation: Incarnation) -> Receipt {
        let evaluation = self.request_evaluation(incarnation, Trigger::JobSubmitted);
        self.receipt(incarnation, evaluation)
    }

    fn named(&self, name: &JobName) -> Result<&JobRecord, Refusal> {
        self.state.job_named(name).ok_or_else(|| Refusal::UnknownJob(name.clone()))
    }
}
