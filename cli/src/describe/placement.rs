//! Why allocations have no node.

use std::collections::BTreeMap;

use drover_proto::api::{EvalStatus, Evaluation, PlacementMetrics};

use crate::terminal::{Line, Tone};

/// By group.
pub(crate) type Unplaced = BTreeMap<String, PlacementMetrics>;

/// What is unplaced now. A job has a blocked evaluation for as long as anything is.
pub(crate) fn unplaced(evaluations: &[Evaluation]) -> Option<&Unplaced> {
    let blocked = evaluations.iter().find(|evaluation| evaluation.status == EvalStatus::Blocked)?;
    let explained = evaluations.iter().filter(|evaluation| !evaluation.failed_groups.is_empty());
    let latest = || explained.max_by_key(|evaluation| evaluation.modify_index);
    let source = Some(blocked).filter(|blocked| !blocked.failed_groups.is_empty()).or_else(latest)?;
    Some(&source.failed_groups)
}

pub(crate) fn explain(unplaced: &Unplaced) -> Vec<Line> {
    unplaced.values().map(|metrics| Line::new(Tone::Warning, &metrics.explanation)).collect()
}
