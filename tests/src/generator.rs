//! Writes a script from a seed: requests and faults in any order, then healing, then a clean sweep.

use std::collections::BTreeMap;

use crate::dice::Dice;

const JOBS: [&str; 2] = ["shop", "blog"];
const GROUPS: [&str; 2] = ["web", "api"];
/// The settings that a run may change, and their choices. An empty choice is the default.
const SETTINGS: [&[&str]; 14] = [
    &["count=0", "", "count=2", "count=2", "count=3", "count=4"],
    &["", "rev=1", "rev=2", "rev=3"],
    &["", "tag=a", "tag=b"],
    &["", "", "canary=1", "canary=2", "canary=1 auto-promote"],
    &["", "", "parallel=2", "parallel=0"],
    &["", "auto-revert"],
    &["", "", "", "deadline=0s"],
    &["", "", "", "cpu=300", "cpu=700"],
    &["", "", "", "", "port=80"],
    &["", "", "", "attempts=1"],
    &["", "", "restarts=1"],
    &["", "", "", "helpers", "delay=2s"],
    &["", "", "", "", "does=crash", "does=linger", "does=daemonise", "does=ail", "does=not-start"],
    &["", "", "", "", "dc=east"],
];

struct Generator {
    dice: Dice,
    nodes: usize,
    /// Each group's last settings, so that most runs are small edits, as in life.
    settings: BTreeMap<(&'static str, &'static str), [&'static str; SETTINGS.len()]>,
    lines: Vec<String>,
}

pub(crate) fn script(seed: u64) -> Vec<String> {
    let mut dice = Dice::new(seed, 1);
    let mut generator =
        Generator { nodes: 1 + dice.below(3), dice, settings: BTreeMap::new(), lines: Vec::new() };
    generator.write();
    generator.lines
}

impl Generator {
    fn write(&mut self) {
        for node in 1..=self.nodes {
            self.lines.push(format!("node n{node} dc={}", self.dice.pick(["east", "west"])));
        }
        if self.dice.percent(70) {
            self.lines.push("storm".into());
        }
        let first = self.run(JOBS[0]);
        self.lines.push(first);
        for _ in 0..10 + self.dice.below(30) {
            let pause = self.dice.pick(["", "", "2ms", "10ms", "300ms", "2s", "2s", "6s", "30s"]);
            self.lines.extend((!pause.is_empty()).then(|| format!("wait {pause}")));
            let line = if self.dice.percent(50) { self.request() } else { self.fault() };
            self.lines.push(line);
        }
        if self.dice.percent(20) {
            self.lines.push(format!("destroy n{}", 1 + self.dice.below(self.nodes)));
        }
        self.lines.extend(["heal-all", "settle", "clear-out"].map(String::from));
    }

    fn request(&mut self) -> String {
        let job = self.dice.pick([JOBS[0], JOBS[0], JOBS[1]]);
        match self.dice.below(24) {
            0..=9 => self.run(job),
            10..=12 => format!("promote {job}"),
            13 => format!("promote {job} {}", self.dice.pick(GROUPS)),
            14 => format!("stop {job}"),
            15 => format!("purge {job}"),
            16 => format!("{} {job}", self.dice.pick(["fail", "pause", "resume", "resume"])),
            17 => format!("{} {job}", self.dice.pick(["pause", "resume", "retry"])),
            18 => format!("revert {job} {}", self.dice.below(4)),
            19 => format!("evict {}", self.slot()),
            20 => format!("purge-node n{}", 1 + self.dice.below(self.nodes)),
            _ => self.dice.pick(["gc", "gc", "gc 10s"]).into(),
        }
    }

    fn fault(&mut self) -> String {
        let node = format!("n{}", 1 + self.dice.below(self.nodes));
        match self.dice.below(24) {
            0..=2 => format!("crash {}", self.slot()),
            3 => format!("kill-supervisor {}", self.slot()),
            4 | 5 => format!("kill-agent {node}"),
            6..=8 => format!("kill-agent {node} after={}", self.dice.below(6)),
            9 => format!("{} {node}", self.dice.pick(["wipe", "power-off"])),
            10..=13 => format!("start-agent {node}"),
            14 => format!("isolate {node}"),
            15 => format!("freeze {node}"),
            16..=18 => format!("heal {node}"),
            19 => "new-leader".into(),
            20 => "restore".into(),
            21 => "hold-plans".into(),
            _ => "release-plans".into(),
        }
    }

    fn run(&mut self, job: &'static str) -> String {
        let mut line = format!("run {job}");
        for group in GROUPS.into_iter().take(self.dice.pick([1, 1, 2])) {
            let is_new = !self.settings.contains_key(&(job, group));
            let settings = self.settings.entry((job, group)).or_default();
            for (position, (setting, choices)) in settings.iter_mut().zip(SETTINGS).enumerate() {
                if is_new || self.dice.percent(if position < 3 { 45 } else { 12 }) {
                    *setting = choices[self.dice.below(choices.len())];
                }
            }
            line += &format!(" [{group}]");
            line.extend(
                settings.iter().filter(|setting| !setting.is_empty()).flat_map(|setting| [" ", setting]),
            );
        }
        line
    }

    fn slot(&mut self) -> String {
        let job = self.dice.pick([JOBS[0], JOBS[0], JOBS[1]]);
        format!(
            "{job}.{}[{}]",
            self.dice.pick([GROUPS[0], GROUPS[0], GROUPS[1]]),
            self.dice.pick([0, 0, 1, 2])
        )
    }
}
