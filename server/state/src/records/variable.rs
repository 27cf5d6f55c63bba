use drover_jobspec::Labels;
use serde::{Deserialize, Serialize};

use super::Stamp;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct VariableName {
    pub namespace: String,
    pub path: String,
}

/// Settings or secrets for templates. It belongs to its namespace, and outlives the jobs that read it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: VariableName,
    pub items: Labels,
    pub created: Stamp,
    pub modified: Stamp,
}
