//! Drover's server: Raft, the leader's duties, gRPC and the HTTP API.
