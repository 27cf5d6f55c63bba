//! What operators and templates may ask of running tasks. An empty name stands for all that the job has.

use drover_jobspec::{
    PROXY, TaskGroup,
    runtime::{AllocId, TaskEventKind},
};

use super::Engine;
use crate::{host::Whereabouts, reconciler::Subject, workload::Workload};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Absent {
    #[error("the node has no allocation {0}")]
    Allocation(AllocId),
    #[error("the allocation has no task {0:?}")]
    Task(String),
    #[error("task {0:?} is not running")]
    NotRunning(String),
    #[error("no task of the allocation is running")]
    NoneRunning,
}

impl Engine {
    pub(crate) fn note(&mut self, id: AllocId, task: &str, event: TaskEventKind) {
        self.reconciler.note(id, task, event, self.clock.now());
    }

    pub(crate) fn restart(&mut self, id: AllocId, task: &str, reason: &str) -> Result<(), Absent> {
        let now = self.clock.now();
        self.addressed(id, task)?
            .iter()
            .for_each(|task| self.reconciler.restart(id, task, reason.to_owned(), now));
        Ok(())
    }

    pub(crate) fn fail(&mut self, id: AllocId, task: &str, reason: String) {
        self.reconciler.fail(id, task, reason, self.clock.now());
    }

    pub(crate) fn signal_running(
        &mut self,
        id: AllocId,
        task: &str,
        signal: &str,
        reason: &str,
    ) -> Result<(), Absent> {
        for task in self.addressed(id, task)? {
            self.signal(id, &task, signal);
            self.note(
                id,
                &task,
                TaskEventKind::Signalled { signal: signal.to_owned(), reason: reason.to_owned() },
            );
        }
        Ok(())
    }

    pub(crate) fn reach(&self, id: AllocId, task: &str) -> Result<(Workload, Whereabouts), Absent> {
        self.running(id, task)?;
        let workload = self.reconciler.subject(id).and_then(|subject| self.workload(subject, task).ok());
        workload
            .zip(self.host.whereabouts(id, task).ok().flatten())
            .ok_or_else(|| Absent::NotRunning(task.to_owned()))
    }

    /// A proxy must be named, since tasks need it while they stop, and most signals would kill it.
    fn addressed(&self, id: AllocId, task: &str) -> Result<Vec<String>, Absent> {
        let has_proxy = |it: Subject| it.job.group(&it.placement.group).is_some_and(TaskGroup::has_proxy);
        let mut running = self.running(id, task)?;
        if task.is_empty() && self.reconciler.subject(id).is_some_and(has_proxy) {
            running.retain(|name| name != PROXY);
        }
        Ok(running)
    }

    pub(crate) fn running(&self, id: AllocId, task: &str) -> Result<Vec<String>, Absent> {
        self.reconciler.subject(id).ok_or(Absent::Allocation(id))?;
        let mut running = self.reconciler.running(id);
        running.retain(|name| task.is_empty() || name == task);
        match self.reconciler.phase(id, task) {
            _ if !running.is_empty() => Ok(running),
            _ if task.is_empty() => Err(Absent::NoneRunning),
            Some(_) => Err(Absent::NotRunning(task.to_owned())),
            None => Err(Absent::Task(task.to_owned())),
        }
    }
}
