//! What a task's templates ask of the servers, and what they are told.

use serde::{Deserialize, Serialize};

use crate::Labels;

/// Each is about the task's own namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Query {
    Variable(String),
    /// The paths with this prefix that the task may read.
    Variables(String),
    Service(String),
    Services,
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub passing: bool,
}
