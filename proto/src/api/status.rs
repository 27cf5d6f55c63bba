//! The closed sets of words in the API.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! statuses {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant,)*
            /// Absent, or a word that this release doesn't know. Drover's servers never send it.
            #[default]
            #[serde(other, rename = "")]
            Other,
        }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                    Self::Other => "",
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    )*};
}

statuses! {
    JobStatus {
        Pending = "pending",
        Running = "running",
        Dead = "dead",
    }
    /// What the servers want of an allocation.
    DesiredStatus {
        Run = "run",
        Stop = "stop",
        Evict = "evict",
    }
    /// What an allocation is doing.
    ClientStatus {
        Pending = "pending",
        Running = "running",
        Complete = "complete",
        Failed = "failed",
        Lost = "lost",
        Unknown = "unknown",
    }
    TaskPhase {
        Pending = "pending",
        Running = "running",
        Dead = "dead",
    }
    DeploymentStatus {
        Initializing = "initializing",
        Pending = "pending",
        Running = "running",
        Paused = "paused",
        Blocked = "blocked",
        Unblocking = "unblocking",
        Successful = "successful",
        Failed = "failed",
        Cancelled = "cancelled",
    }
    EvalStatus {
        Pending = "pending",
        Blocked = "blocked",
        Complete = "complete",
        Failed = "failed",
        Canceled = "canceled",
    }
    NodeStatus {
        Initializing = "initializing",
        Ready = "ready",
        Down = "down",
        Disconnected = "disconnected",
    }
    Eligibility {
        Eligible = "eligible",
        Ineligible = "ineligible",
    }
    DrainStatus {
        Draining = "draining",
        Complete = "complete",
        Canceled = "canceled",
    }
    /// What one of the scheduler's reasons is about.
    Topic {
        Standing = "standing",
        Placement = "placement",
        Retry = "retry",
        Rollout = "rollout",
        Health = "health",
        Stop = "stop",
        Drain = "drain",
        Absence = "absence",
    }
    CheckStatus {
        Pending = "pending",
        Success = "success",
        Failure = "failure",
    }
}

impl ClientStatus {
    /// Nothing of the allocation will run again.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Complete | Self::Failed | Self::Lost)
    }
}

impl DeploymentStatus {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Successful | Self::Failed | Self::Cancelled)
    }
}

impl EvalStatus {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Complete | Self::Failed | Self::Canceled)
    }
}
