//! Real servers on loopback, in this process.

mod agents;
mod fleet;
mod membership;
mod replication;
mod tunnel;
