//! The `Diff` of a plan, in Nomad's JSON shape.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DiffKind {
    /// Unchanged, and listed only for context.
    #[default]
    None,
    Added,
    Deleted,
    Edited,
}

macro_rules! shapes {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default, rename_all = "PascalCase")]
        pub struct $name {
            #[serde(rename = "Type")]
            pub kind: DiffKind,
            $(
                $(#[$field_doc])*
                #[serde(deserialize_with = "or_default")]
                pub $field: $type,
            )*
        }
    )*};
}

shapes! {
    JobDiff {
        #[serde(rename = "ID")]
        id: String,
        fields: Vec<FieldDiff>,
        objects: Vec<ObjectDiff>,
        task_groups: Vec<TaskGroupDiff>,
    }

    TaskGroupDiff {
        name: String,
        fields: Vec<FieldDiff>,
        objects: Vec<ObjectDiff>,
        tasks: Vec<TaskDiff>,
        /// How many allocations each kind of update touches. Only a server can fill this in.
        updates: BTreeMap<String, u64>,
    }

    TaskDiff {
        name: String,
        fields: Vec<FieldDiff>,
        objects: Vec<ObjectDiff>,
        annotations: Vec<String>,
    }

    /// A block, a list or a driver's `config`.
    ObjectDiff {
        name: String,
        fields: Vec<FieldDiff>,
        objects: Vec<ObjectDiff>,
    }

    /// One value, as text. Durations are in nanoseconds.
    FieldDiff {
        name: String,
        old: String,
        new: String,
        /// What the change does to running allocations, such as "forces in-place update".
        annotations: Vec<String>,
    }
}

/// Go writes an empty list as `null`.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
