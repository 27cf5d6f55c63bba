//! Turns successive views of a job's allocations into lines, each told once.

use std::collections::{HashMap, HashSet};

use drover_jobspec::runtime::Timestamp;
use drover_proto::api::Allocation;

use crate::{
    describe::allocation::{self, Phase, addresses, is_canary, label, troubles},
    terminal::{Line, Tone},
};

pub(super) struct Story {
    /// What happened before this log entry is not news.
    since: u64,
    told: HashMap<String, Told>,
    said_once: HashSet<String>,
}

#[derive(Default)]
struct Told {
    modify_index: u64,
    state: Option<(Phase, u64)>,
    troubles_until: Timestamp,
    address: bool,
}

pub(super) enum News<'a> {
    Line(Line),
    /// The task has exited, and what it wrote last is worth showing.
    LastWords(&'a Allocation, &'a str),
}

impl Story {
    pub(super) fn since(since: u64) -> Self {
        Self { since, told: HashMap::new(), said_once: HashSet::new() }
    }

    pub(super) fn news<'a>(&mut self, allocations: &'a [Allocation]) -> Vec<News<'a>> {
        let is_new =
            |a: &&Allocation| self.told.get(&a.id).is_none_or(|told| told.modify_index < a.modify_index);
        let mut changed: Vec<_> = allocations.iter().filter(is_new).collect();
        allocation::sort(&mut changed);
        // An allocation ends before its successor starts, even if both are seen at once.
        changed.sort_by_key(|allocation| !allocation.client_status.has_ended());
        changed.into_iter().flat_map(|allocation| self.news_of(allocation)).collect()
    }

    /// A line about an allocation, unless the very same has been told.
    pub(super) fn once(&mut self, allocation: &Allocation, remark: Line) -> Option<Line> {
        let line = about(allocation, remark);
        self.said_once.insert(line.render(false)).then_some(line)
    }

    fn news_of<'a>(&mut self, allocation: &'a Allocation) -> Vec<News<'a>> {
        let state = Some((Phase::of(allocation), allocation.job_version));
        let troubles = troubles(allocation);
        let troubles_until = troubles.last().map(|trouble| trouble.event.time).unwrap_or_default();
        let mut now = Told { modify_index: allocation.modify_index, state, troubles_until, address: false };
        let before = match self.told.remove(&allocation.id) {
            Some(told) => told,
            None if allocation.modify_index < self.since => Told { address: true, ..now },
            None if allocation.create_index < self.since => Told { state: None, address: true, ..now },
            None => Told::default(),
        };
        let mut news = Vec::new();
        for trouble in troubles.iter().filter(|trouble| trouble.event.time > before.troubles_until) {
            news.push(News::Line(about(allocation, trouble.line())));
            if trouble.is_exit()
                && self.said_once.insert(format!("{}/{}", allocation.task_group, trouble.task))
            {
                news.push(News::LastWords(allocation, trouble.task));
            }
        }
        now.address = before.address || Phase::of(allocation).is_up();
        if before.state != state && Phase::of(allocation) != Phase::Restarting {
            news.push(News::Line(about(allocation, step(allocation, now.address && !before.address))));
        }
        if let Some(overdue) = allocation::overdue(allocation) {
            news.extend(self.once(allocation, overdue).map(News::Line));
        }
        self.told.insert(allocation.id.clone(), now);
        news
    }
}

pub(super) fn about(allocation: &Allocation, remark: Line) -> Line {
    let version = format!(" v{}  ", allocation.job_version);
    label(allocation).indented(1).and(Tone::Faint, version).join(remark)
}

fn step(allocation: &Allocation, with_address: bool) -> Line {
    let phase = Phase::of(allocation);
    let (node, addresses) = (&allocation.node_name, addresses(allocation));
    let line = match phase {
        Phase::Starting => phase.line().then(format!(" on {node}")),
        Phase::Lost => phase.line().then(format!(" with node {node}, which ends it if it comes back")),
        _ if with_address && addresses.is_empty() => phase.line().then(format!(" on {node}")),
        _ if with_address => phase.line().then(format!(" on {node} at ")).and(Tone::Command, addresses),
        _ => phase.line(),
    };
    line.and(Tone::Faint, if is_canary(allocation) { " (canary)" } else { "" })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn tell(story: &mut Story, id: &str, indexes: [u64; 2], status: &str, events: Value) -> Vec<String> {
        let allocation = json!({
            "ID": id, "Name": "j.web[0]", "JobID": "j", "NodeName": "n", "DesiredStatus": "run",
            "CreateIndex": indexes[0], "ModifyIndex": indexes[1], "ClientStatus": status,
            "TaskStates": {"t": {"Events": events}},
        });
        let allocations = [serde_json::from_value(allocation).unwrap()];
        let text = |news| match news {
            News::Line(line) => line.render(false).trim().to_owned(),
            News::LastWords(_, task) => format!("last words of {task}"),
        };
        story.news(&allocations).into_iter().map(text).collect()
    }

    #[test]
    fn each_step_is_told_once_and_the_past_not_at_all() {
        let story = &mut Story::since(10);
        let exit = json!([{"Type": "Terminated", "Time": 1, "DisplayMessage": "Exit Code: 3"}]);
        assert!(tell(story, "old", [1, 2], "failed", exit.clone()).is_empty());
        assert_eq!(tell(story, "a", [11, 12], "running", json!([])), ["web[0] a v0  running on n"]);
        assert!(tell(story, "a", [11, 11], "pending", json!([])).is_empty(), "a late view was told");
        assert_eq!(
            tell(story, "a", [11, 13], "failed", exit.clone()),
            ["web[0] a v0  task t: Exit Code: 3", "last words of t", "web[0] a v0  failed"]
        );
        assert!(tell(story, "a", [11, 14], "failed", exit).is_empty());
    }
}
