//! Servers, agents and tasks as real processes, harmed in the ways that leave orphans elsewhere.

mod harness;
mod yard;

mod discovery;
mod edits;
mod escapes;
mod founding;
mod garbage;
mod leftovers;
mod maintenance;
mod nodes;
mod operating;
mod ownership;
mod rollouts;
mod servers;
mod services;
mod stale_views;
mod stops;
mod tasks;
mod workloads;

pub(crate) use harness::settles;
