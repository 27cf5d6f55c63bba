//! What is so on the host, as plain data.

use std::{collections::BTreeMap, net::IpAddr};

use drover_jobspec::runtime::Exit;
use serde::{Deserialize, Serialize};

/// Everything on the host that carries one allocation's id.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Observed {
    pub folder: bool,
    /// Any part of a network of its own.
    pub network: bool,
    /// That of its network, once that is whole.
    pub address: Option<IpAddr>,
    /// Its tasks' secrets, or what its containers mounted. It may be left out while a task is alive.
    pub mounts: bool,
    /// A task of which there is no trace may be left out.
    pub tasks: BTreeMap<String, Seen>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Seen {
    /// The agent is getting a run ready: its network, files and image.
    pub preparing: bool,
    pub supervisor: bool,
    /// The agent is keeping its templates, name server or routes up to date.
    pub tended: bool,
    /// It has a container, or may have: only the Docker daemon can say that one is gone.
    pub container: bool,
    /// That of its container.
    pub address: Option<IpAddr>,
    /// The task's main process or any descendant.
    pub processes: bool,
    pub cgroup: bool,
    pub record: Option<Record>,
}

/// The last word of the task's latest supervisor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub run: u32,
    pub state: RunState,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunState {
    /// The process may or may not exist.
    Starting,
    Started,
    /// No process ran.
    Refused(Refusal),
    Exited(Exit),
}

/// Why a task could not be started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub cause: String,
    /// Another try on this node would end the same way.
    pub lasting: bool,
}

impl Refusal {
    pub(crate) fn lasting(cause: String) -> Self {
        Self { cause, lasting: true }
    }

    pub(crate) fn passing(cause: String) -> Self {
        Self { cause, lasting: false }
    }
}

impl Observed {
    pub(super) fn task(&self, name: &str) -> &Seen {
        const NOTHING: &Seen = &Seen {
            preparing: false,
            tended: false,
            container: false,
            address: None,
            supervisor: false,
            processes: false,
            cgroup: false,
            record: None,
        };
        self.tasks.get(name).unwrap_or(NOTHING)
    }

    pub fn is_alive(&self) -> bool {
        self.tasks.values().any(Seen::is_alive)
    }
}

impl Seen {
    pub fn is_alive(&self) -> bool {
        self.preparing || self.supervisor || self.processes || self.container
    }

    /// Its output has nowhere to go, and its exit would go unseen.
    pub(super) fn is_orphan(&self) -> bool {
        self.is_alive() && !self.preparing && !self.supervisor
    }

    pub(super) fn state_of(&self, run: u32) -> Option<&RunState> {
        self.record.as_ref().filter(|record| record.run == run).map(|record| &record.state)
    }
}
