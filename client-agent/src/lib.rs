//! Drover's agent: makes a host run what the servers declare.
//!
//! The pure [`reconciler`] decides everything. Around it, `sync` talks to the servers, `host` observes
//! and changes the machine, `engine` is the thread on which they meet, and a [`supervisor`] stays with
//! each task.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod agent;
mod checks;
mod config;
mod drivers;
mod engine;
mod error;
mod host;
pub mod reconciler;
mod store;
pub mod supervisor;
mod sync;
#[cfg(test)]
mod tests;

pub use agent::{reset, run};
pub use config::Config;
pub use error::Error;
