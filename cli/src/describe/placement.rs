//! Why allocations have no node.

use std::collections::BTreeMap;

use drover_proto::api::{EvalStatus, Evaluation, PlacementMetrics};

use crate::terminal::{Line, Tone, words::count};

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
    let mut lines = Vec::new();
    for (group, metrics) in unplaced {
        let allocations = count(metrics.coalesced_failures.saturating_add(1), "allocation");
        lines.push(Line::new(Tone::Warning, format!("No node can take {allocations} of group {group}:")));
        lines.extend(reasons(metrics).into_iter().map(|reason| Line::plain(reason).indented(1)));
    }
    lines
}

fn reasons(metrics: &PlacementMetrics) -> Vec<String> {
    let filtered = metrics.constraint_filtered.iter().map(|(why, nodes)| (nodes, "ruled out", why));
    let exhausted = metrics.dimension_exhausted.iter().map(|(what, nodes)| (nodes, "without room", what));
    let reasons: Vec<_> = filtered
        .chain(exhausted)
        .map(|(nodes, how, why)| format!("{} {how}: {why}", count(nodes, "node")))
        .collect();
    if reasons.is_empty() { vec!["no agent is ready in the job's datacenters".to_owned()] } else { reasons }
}
