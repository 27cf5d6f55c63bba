//! The whole of Nomad's job specification, including the parts that Drover refuses to run.
//!
//! A [`Job`] is complete: defaults and inheritance were applied when it was read. It is not
//! necessarily valid, since reading and validation are separate steps. So numbers are signed and each
//! closed set has an `Other` variant; methods named after the fields give the numbers unsigned.

#[macro_use]
pub(crate) mod schema;
pub(crate) mod draft;
pub(crate) mod view;

mod child;
mod connect;
mod disconnect;
mod duration;
mod gateway;
mod group;
mod job;
mod mesh;
mod network;
mod placement;
mod policy;
mod primitives;
mod provision;
mod service;
mod storage;
mod task;

use std::collections::BTreeMap;

pub use child::*;
pub use connect::*;
pub use disconnect::*;
pub use duration::{DurationError, GoDuration};
pub use gateway::*;
pub use group::*;
pub use job::*;
pub use mesh::*;
pub use network::*;
pub use placement::*;
pub use policy::*;
pub use provision::*;
pub use service::*;
pub use storage::*;
pub use task::*;

/// Names and texts that the job's author chose, such as `env` and `meta`.
pub type Labels = BTreeMap<String, String>;

/// Settings whose meaning belongs to something else, such as a task driver.
pub type FreeForm = BTreeMap<String, serde_json::Value>;

/// Validation refuses negative numbers, so nothing that runs is changed by this.
fn unsigned(number: i64) -> u32 {
    u32::try_from(number.max(0)).unwrap_or(u32::MAX)
}
