//! Drover's server: the I/O around the pure state machine and scheduler.
//!
//! - `raft` replicates the log and applies it.
//! - `cluster` is the handle through which everything else reads and writes, on any server.
//! - `leader` holds the duties of the one server that leads.
//! - `rpc` speaks gRPC to agents and other servers, and `http` speaks Nomad's API to users.
//! - `dns` serves the catalogue by name, and `authority` signs the certificates of the mesh.

mod authority;
mod cluster;
mod config;
mod dns;
mod http;
mod leader;
mod raft;
mod rpc;
mod server;
#[cfg(test)]
mod tests;

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

pub use config::{Config, ConfigError, Listed};
use drover_jobspec::runtime::Timestamp;
pub use server::{Server, ServerError};

fn now() -> Timestamp {
    SystemTime::now().into()
}

/// A panic ends a release build, so poison has nothing to protect.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
