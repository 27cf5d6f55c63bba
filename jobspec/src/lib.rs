//! Drover's job model, and the reading of job files.

mod model;
pub mod runtime;

pub use model::*;
