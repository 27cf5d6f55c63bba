//! Drover's job model, and the reading of job files.

pub mod runtime;
