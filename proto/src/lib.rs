//! What travels between Drover's servers, agents and users.

pub mod api;
pub mod record;

/// What agents say to servers.
#[allow(clippy::all, unreachable_pub)]
pub mod agent {
    tonic::include_proto!("drover.agent.v1");
}

/// What servers say to each other, and what they store of Raft.
#[allow(clippy::all, unreachable_pub)]
pub mod peer {
    tonic::include_proto!("drover.peer.v1");
}
