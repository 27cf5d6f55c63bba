//! How far a rollout has come.

use drover_proto::api::{Deployment, DeploymentGroup};

use crate::terminal::{Line, Tone, table};

pub(crate) fn has_canaries_out(group: &DeploymentGroup) -> bool {
    group.desired_canaries > 0 && !group.promoted
}

/// Whether every group has gone as far as it can, and only a person can take the rollout further.
/// Promotion is automatic only if every group with canaries asks for that.
pub(crate) fn awaits_promotion(deployment: &Deployment) -> bool {
    let groups = || deployment.task_groups.values();
    groups().any(|group| has_canaries_out(group) && !group.auto_promote)
        && groups().all(|group| group.healthy_allocs >= goal(group))
}

/// A bar for each group.
pub(crate) fn progress(deployment: &Deployment) -> Vec<Line> {
    let row = |(name, group): (&String, &DeploymentGroup)| {
        let kind = if has_canaries_out(group) { "canaries healthy" } else { "healthy" };
        let mut tally = Line::plain(format!("{}/{} {kind}", group.healthy_allocs, goal(group)));
        if group.unhealthy_allocs > 0 {
            tally = tally.then(", ").and(Tone::Bad, format!("{} unhealthy", group.unhealthy_allocs));
        }
        [Line::plain(name).indented(1), bar(group), tally]
    };
    table(["", "", ""], deployment.task_groups.iter().map(row))
}

fn goal(group: &DeploymentGroup) -> u32 {
    if has_canaries_out(group) { group.desired_canaries } else { group.desired_total }
}

fn bar(group: &DeploymentGroup) -> Line {
    const CELLS: usize = 20;
    let cells =
        |part: u32| (part as usize * CELLS).checked_div(goal(group) as usize).unwrap_or(CELLS).min(CELLS);
    let healthy = cells(group.healthy_allocs);
    let placed = cells(group.placed_allocs.saturating_sub(group.unhealthy_allocs)).max(healthy);
    Line::new(Tone::Good, "█".repeat(healthy))
        .and(Tone::Warning, "▒".repeat(placed - healthy))
        .and(Tone::Faint, "░".repeat(CELLS - placed))
}
