//! What a task's templates, resolver and proxy ask of the servers, and what they are told.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use super::CheckState;
use crate::Labels;

/// Each is about the task's own namespace, unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Query {
    Variable(String),
    /// The paths with this prefix that the task may read.
    Variables(String),
    Service(String),
    Services,
    /// A service as Consul would find it: in any case, and with the `consul` provider in any namespace.
    Discover(String),
    /// Every service that `Discover` could find.
    DiscoverAll,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Finding {
    Variable(Option<Labels>),
    /// The task may read only these paths.
    Forbidden(Vec<String>),
    Variables(Vec<String>),
    Service(Vec<Endpoint>),
    /// Each name, with the tags of its instances.
    Services(Vec<(String, Vec<String>)>),
}

/// One instance of a service.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    pub id: String,
    pub allocation: String,
    pub job: String,
    pub node: String,
    pub node_name: String,
    pub node_address: String,
    pub datacenter: String,
    pub address: String,
    pub port: u16,
    pub tags: Vec<String>,
    pub meta: Labels,
    pub weight: u16,
    pub health: CheckState,
    /// Where its proxy listens, if it is in the mesh.
    pub proxy: Option<SocketAddr>,
}

impl Endpoint {
    pub fn is_healthy(&self) -> bool {
        self.health == CheckState::Passing
    }
}
