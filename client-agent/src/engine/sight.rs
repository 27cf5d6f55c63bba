//! Seeing an allocation whole: what the host shows, what is under way, and what only a slow survey can find.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::Arc,
};

use drover_jobspec::runtime::{AllocId, Step, TaskEventKind};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Engine,
    chores::{Chores, Kind},
};
use crate::{
    docker::{self, Listed},
    host::{Host, Whereabouts, layout::SHARED},
    network::nameserver,
    reconciler::Observed,
};

/// What is known beyond the data folder.
#[derive(Default)]
pub(super) struct Hearsay {
    pub containers: BTreeMap<AllocId, BTreeMap<String, Container>>,
    /// Allocations with a part of a network, and no folder to show it.
    pub networks: BTreeSet<AllocId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    /// There may be one that no supervisor has recorded.
    Suspected,
    /// There is none, whatever the last supervisor recorded.
    Gone,
}

impl Hearsay {
    pub(super) fn observe(
        &mut self,
        id: AllocId,
        host: &mut Host,
        chores: &mut Chores,
    ) -> io::Result<Observed> {
        let mut observed = host.observe(id)?;
        observed.network |= self.networks.contains(&id);
        for (task, container) in self.containers.get(&id).into_iter().flatten() {
            observed.tasks.entry(task.clone()).or_default().container = *container == Container::Suspected;
        }
        for chore in chores.of(id) {
            match &chore {
                Kind::Dismantle => observed.network = true,
                Kind::Prefetch(_) => {}
                Kind::Prepare(task) => observed.tasks.entry(task.clone()).or_default().preparing = true,
                Kind::Sweep(task) => observed.tasks.entry(task.clone()).or_default().container = true,
                Kind::Tend(task) => match observed.tasks.get_mut(task).filter(|seen| seen.supervisor) {
                    Some(seen) => seen.tended = true,
                    None => chores.cancel(id, &chore),
                },
            }
        }
        if !observed.folder && !observed.is_alive() {
            self.containers.remove(&id);
        }
        Ok(observed)
    }
}

impl Engine {
    pub(crate) fn suspect_container(&mut self, id: AllocId, task: String) {
        self.hearsay.containers.entry(id).or_default().insert(task, Container::Suspected);
        self.reconciler.touch(id);
    }

    pub(super) fn clear_container(&mut self, id: AllocId, task: String) {
        self.hearsay.containers.entry(id).or_default().insert(task, Container::Gone);
    }

    /// Asks the Docker daemon for our containers, unless it has yet to answer the last time.
    pub(super) fn survey_containers(&mut self) {
        let Some(docker) = self.remote.node.docker.clone().filter(|_| !self.is_surveying) else { return };
        let remote = self.remote.clone();
        self.is_surveying = true;
        self.runtime.spawn(async move {
            let listed = docker.list(&remote.node.layout.owner).await;
            remote.send(move |engine| engine.take_survey(listed)).await;
        });
    }

    /// Only the loss of the data folder can leave a part of a network unaccounted for, so once is enough.
    pub(super) fn survey_networks(&self) {
        let remote = self.remote.clone();
        self.runtime.spawn(async move {
            let ids = remote.node.networked().await;
            remote.send(move |engine| ids.into_iter().for_each(|id| engine.suspect_network(id))).await;
        });
    }

    /// Tasks have no other name server, so rules that were flushed can't wait for their next start.
    pub(super) fn repair_nameservers(&mut self) {
        let node = Arc::clone(&self.remote.node);
        self.repair.take_if(|repair| repair.is_finished());
        self.repair.get_or_insert_with(|| {
            AbortOnDropHandle::new(self.runtime.spawn(async move {
                if let Err(error) = nameserver::repair(&node).await {
                    tracing::warn!("can't restore the rules that lead to tasks' name servers: {error}");
                }
            }))
        });
    }

    fn suspect_network(&mut self, id: AllocId) {
        if !self.host.layout().network_dir(id).exists() {
            self.hearsay.networks.insert(id);
            self.reconciler.touch(id);
        }
    }

    fn take_survey(&mut self, listed: Result<Vec<Listed>, docker::Error>) {
        self.is_surveying = false;
        for Listed { allocation: id, task, .. } in
            listed.inspect_err(|error| self.note_silent_daemon(error)).unwrap_or_default()
        {
            let is_owned =
                |it: Observed| it.tasks.get(&task).is_some_and(|seen| seen.preparing || seen.container);
            if task == SHARED {
                self.suspect_network(id);
            } else if !self.observe(id).is_ok_and(is_owned) {
                self.suspect_container(id, task);
            }
        }
    }

    fn note_silent_daemon(&mut self, error: &docker::Error) {
        for id in self.host.ids() {
            for task in self.reconciler.running(id) {
                if matches!(self.host.whereabouts(id, &task), Ok(Some(Whereabouts::Container(_)))) {
                    self.note(
                        id,
                        &task,
                        TaskEventKind::Progress { step: Step::Driver, message: error.to_string() },
                    );
                }
            }
        }
    }

    pub(super) fn observe(&mut self, id: AllocId) -> io::Result<Observed> {
        self.hearsay.observe(id, &mut self.host, &mut self.chores)
    }
}
