//! What differs between two versions of a job, and what each difference costs.

mod compare;
mod diff;
mod impact;

pub use compare::diff;
pub use diff::{DiffKind, FieldDiff, JobDiff, ObjectDiff, TaskDiff, TaskGroupDiff};
pub use impact::{Impact, impact};
