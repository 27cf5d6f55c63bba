//! What the tests are made of.

pub(crate) mod command;
pub(crate) mod mock;
