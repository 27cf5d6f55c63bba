//! Drover's own: `GET /v1/client/inventory?node_id=`.

use serde::{Deserialize, Serialize};

/// What an agent sees on its host, freshly observed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Inventory {
    #[serde(rename = "NodeID")]
    pub node_id: String,
    pub holdings: Vec<Holding>,
}

/// Everything on the host that carries one allocation's id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Holding {
    #[serde(rename = "AllocID")]
    pub alloc_id: String,
    pub folder: bool,
    pub tasks: Vec<TaskHolding>,
    /// Any of `mount`, `namespace`, `link`, `rules` and `container`.
    pub fixtures: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct TaskHolding {
    pub task: String,
    pub cgroup: bool,
    pub supervisor: bool,
    pub processes: u32,
    pub container: bool,
}
