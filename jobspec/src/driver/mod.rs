//! What task drivers take in `config`.

mod options;
mod raw_exec;
mod signal;

pub(crate) use options::problems;
pub use raw_exec::{ConfigError, RawExecConfig};
pub use signal::Signal;
