//! The API's records in plain words, so that every command says the same thing the same way.

pub(crate) mod allocation;
pub(crate) mod deployment;
pub(crate) mod node;
pub(crate) mod parent;
pub(crate) mod placement;
pub(crate) mod why;
