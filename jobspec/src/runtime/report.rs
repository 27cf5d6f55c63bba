//! What is so of one allocation. Only its agent writes these.

use std::{collections::BTreeMap, net::IpAddr, time::Duration};

use serde::{Deserialize, Serialize};

use super::{AllocId, DeploymentId, Timestamp};

/// The whole truth rather than a change, so that a lost or repeated report does no harm.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub id: AllocId,
    pub sequence: Sequence,
    pub progress: Progress,
    pub tasks: BTreeMap<String, TaskStatus>,
    /// A check that is left out is critical.
    pub checks: BTreeMap<CheckKey, CheckState>,
    /// That of its own network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
    pub verdict: Option<Verdict>,
    /// The step that a stop waits on, in words, once it has taken longer than it should.
    pub overdue: Option<String>,
    /// The [`Successor`](super::Successor) whose images have been fetched, or have failed to be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ready_for: Option<super::Version>,
}

/// Orders one agent's reports, across its restarts, so that a late one is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sequence {
    pub boot: u64,
    pub count: u64,
}

/// `Complete` and `Failed` are final, and say that every process has been seen gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Progress {
    Pending,
    Running,
    Complete,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskStatus {
    pub phase: TaskPhase,
    pub failed: bool,
    pub restarts: u32,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub last_restart: Option<Timestamp>,
    /// The newest [`TaskStatus::MAX_EVENTS`], oldest first.
    pub events: Vec<TaskEvent>,
    /// That of its container.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<Withdrawal>,
}

/// Why an agent wants a task's services out of the catalogue before it signals the task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Withdrawal {
    /// Until its next run has started.
    Restart,
    /// Its allocation is ending, unasked.
    End,
}

impl TaskStatus {
    pub const MAX_EVENTS: usize = 10;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskPhase {
    #[default]
    Pending,
    Running,
    Dead,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskEvent {
    pub at: Timestamp,
    pub kind: TaskEventKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskEventKind {
    Received,
    Started,
    StartFailed {
        cause: String,
    },
    Exited(Exit),
    Restarting {
        delay: Duration,
    },
    NotRestarting {
        reason: String,
    },
    SiblingFailed {
        task: String,
    },
    Killing {
        timeout: Duration,
    },
    Killed,
    Unhealthy {
        reason: String,
    },
    /// How a step that can take long is going.
    Progress {
        step: Step,
        message: String,
    },
    RestartRequested {
        reason: String,
    },
    Signalled {
        signal: String,
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    Driver,
    Artifact,
    Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// The kernel killed it for passing its memory limit.
    OutOfMemory,
    /// Its supervisor was killed, or the host restarted.
    Unknown,
}

/// One check of one service, by the names in the job (before interpolation).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CheckKey {
    /// `None` for a service of the group.
    pub task: Option<String>,
    pub service: String,
    pub check: String,
}

/// From best to worst, so the greatest of a service's checks is the state of the service.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CheckState {
    Passing,
    Warning,
    #[default]
    Critical,
}

impl CheckState {
    /// Consul's word for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Passing => "passing",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }

    pub fn named(word: &str) -> Option<Self> {
        [Self::Passing, Self::Warning, Self::Critical].into_iter().find(|state| state.as_str() == word)
    }
}

/// An agent's answer to an allocation's probation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub deployment: DeploymentId,
    pub health: Health,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Health {
    Healthy,
    Unhealthy,
}
