//! The words that servers and agents share about a job once it runs.
//!
//! They live here, at the bottom of the dependency graph, so that the state machine and the agent
//! speak one language without knowing each other.

mod assignment;
mod environment;
mod fingerprint;
mod ids;
mod location;
mod lookup;
mod report;
mod time;

pub use assignment::{Assignment, BoundPort, Desired, Placement, SpecKey, Successor};
pub use environment::{Environment, Folders};
pub use fingerprint::{Fingerprint, HostVolume, PortRange, PortRangeError, Room};
pub use ids::{AllocId, ClusterId, DeploymentId, Epoch, EvalId, Incarnation, Index, NodeId, Version};
pub use location::{Location, Locator};
pub use lookup::{Endpoint, Finding, Query};
pub use report::{
    CheckKey, CheckState, Exit, Health, Progress, Report, Sequence, Step, TaskEvent, TaskEventKind,
    TaskPhase, TaskStatus, Verdict, Withdrawal,
};
pub use time::Timestamp;
