//! Drover's agent: makes a host run what the servers declare.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

pub mod reconciler;
