//! Writes a script from a seed: requests and faults in any order, then healing, then a clean sweep.

use std::collections::BTreeMap;

use crate::dice::Dice;

/// The first is a service, and gets most of the attention. The others are of any kind.
const JOBS: [&str; 3] = ["shop", "blog", "chores"];
const GROUPS: [&str; 2] = ["web", "api"];
const KINDS: [&str; 11] = [
    "",
    "",
    "priority=20",
    "type=batch",
    "type=batch priority=20 takes=20s",
    "type=system",
    "type=system priority=80",
    "type=sysbatch",
    "type=batch every=30",
    "type=batch every=20 no-overlap takes=25s",
    "type=batch parameterized",
];

/// Something that a run may change: how often it is set, in percent, and to what.
struct Setting(usize, &'static [&'static str]);

/// The first three are edited often.
const SETTINGS: [Setting; 21] = [
    Setting(85, &["count=0", "count=2", "count=2", "count=3", "count=4"]),
    Setting(75, &["rev=1", "rev=2", "rev=3"]),
    Setting(60, &["tag=a", "tag=b"]),
    Setting(50, &["canary=1", "canary=2", "canary=1 auto-promote"]),
    Setting(40, &["parallel=2", "parallel=0"]),
    Setting(50, &["auto-revert"]),
    Setting(20, &["deadline=0s"]),
    Setting(40, &["cpu=300", "cpu=700"]),
    Setting(15, &["port=80"]),
    Setting(20, &["attempts=1"]),
    Setting(30, &["restarts=1"]),
    Setting(30, &["helpers", "delay=2s"]),
    Setting(40, &["does=crash", "does=linger", "does=daemonise", "does=ail", "does=not-start"]),
    Setting(15, &["dc=east", "pool=all", "pool=spare"]),
    Setting(15, &["rack=a", "class=big", "volume=data", "network=lan"]),
    Setting(15, &["distinct", "job-distinct", "per-rack=1", "per-rack=2"]),
    Setting(15, &["likes=a", "dislikes=a"]),
    Setting(15, &["spread", "spread=a:70"]),
    Setting(15, &["sticky"]),
    Setting(20, &["migrate=2"]),
    Setting(
        35,
        &[
            "absent=60s",
            "absent=30s reconcile=keep_original",
            "absent=60s reconcile=keep_replacement",
            "absent=60s reconcile=longest_running",
            "absent=30s irreplaceable",
            "stop-after=30s",
        ],
    ),
];
const NODE_SETTINGS: [Setting; 7] = [
    Setting(100, &["dc=east", "dc=west"]),
    Setting(85, &["rack=a", "rack=b"]),
    Setting(50, &["class=big cpu=2000"]),
    Setting(20, &["reserved=200"]),
    Setting(60, &["volume=data", "volume=data", "read-only=data"]),
    Setting(60, &["network=lan"]),
    Setting(8, &["pool=spare"]),
];

struct Generator {
    dice: Dice,
    nodes: usize,
    kinds: BTreeMap<&'static str, &'static str>,
    /// Each group's last settings, so that most runs are small edits, as in life.
    settings: BTreeMap<(&'static str, &'static str), [&'static str; SETTINGS.len()]>,
    lines: Vec<String>,
}

pub(crate) fn script(seed: u64) -> Vec<String> {
    let mut dice = Dice::new(seed, 1);
    let (nodes, kinds) = (dice.pick([1, 2, 2, 3, 3, 4]), [(JOBS[0], "")].into());
    let mut generator = Generator { dice, nodes, kinds, settings: BTreeMap::new(), lines: Vec::new() };
    generator.write();
    generator.lines
}

impl Setting {
    fn choose(&self, dice: &mut Dice) -> &'static str {
        if dice.percent(self.0) { self.1[dice.below(self.1.len())] } else { "" }
    }
}

impl Generator {
    fn write(&mut self) {
        for node in 1..=self.nodes {
            self.lines
                .push(format!("node n{node}{}", words(&NODE_SETTINGS.map(|it| it.choose(&mut self.dice)))));
        }
        if self.dice.percent(70) {
            self.lines.push("storm".into());
        }
        let first = [self.run(JOBS[0]), self.run(JOBS[1])];
        self.lines.extend(first);
        for _ in 0..10 + self.dice.below(40) {
            let pause = self.dice.pick(["", "", "2ms", "10ms", "300ms", "2s", "2s", "6s", "30s"]);
            self.lines.extend((!pause.is_empty()).then(|| format!("wait {pause}")));
            let line = match self.dice.below(20) {
                0..=8 => self.job_request(),
                9..=11 => self.cluster_request(),
                _ => self.fault(),
            };
            self.lines.push(line);
        }
        if self.dice.percent(20) {
            let node = self.node();
            self.lines.push(format!("destroy {node}"));
        }
        self.lines.extend(["heal-all", "end-schedules", "settle", "clear-out"].map(String::from));
    }

    fn job_request(&mut self) -> String {
        let job = self.job();
        match self.dice.below(28) {
            0..=9 => self.run(job),
            10..=12 => format!("promote {job}"),
            13 => format!("promote {job} {}", self.dice.pick(GROUPS)),
            14 => format!("stop {job}"),
            15 => format!("purge {job}"),
            16 => format!("{} {job}", self.dice.pick(["fail", "pause", "resume", "resume"])),
            17 => format!("{} {job}", self.dice.pick(["pause", "resume", "retry"])),
            18 => format!("revert {job} {}", self.dice.below(4)),
            19 => format!("evict {}", self.slot()),
            20..=22 => format!("scale {job} {} {}", self.dice.pick(GROUPS), self.dice.below(5)),
            23 => format!("restart {job}"),
            24 => format!("launch {}", JOBS[1]),
            25 | 26 => format!("dispatch {}{}", JOBS[1], self.dice.pick(["", " once"])),
            _ => format!("why {job}"),
        }
    }

    fn cluster_request(&mut self) -> String {
        let node = self.node();
        match self.dice.below(12) {
            0..=2 => {
                let how = self.dice.pick(["", " deadline=0s", " deadline=20s", " deadline=20s spare-system"]);
                format!("drain {node}{how}")
            }
            3 | 4 => format!("undrain {node}"),
            5 | 6 => format!("{} {node}", self.dice.pick(["enable", "disable"])),
            7 => format!("purge-node {node}"),
            _ => self.dice.pick(["gc", "gc", "gc 10s"]).into(),
        }
    }

    fn fault(&mut self) -> String {
        let node = self.node();
        match self.dice.below(26) {
            0..=2 => format!("crash {}", self.slot()),
            3 => format!("kill-supervisor {}", self.slot()),
            4 | 5 => format!("kill-agent {node}"),
            6..=8 => format!("kill-agent {node} after={}", self.dice.below(6)),
            9 => format!("{} {node}", self.dice.pick(["wipe", "power-off"])),
            10..=13 => format!("start-agent {node}"),
            14 | 15 => format!("isolate {node}"),
            16 => format!("freeze {node}"),
            17..=20 => format!("heal {node}"),
            21 => "new-leader".into(),
            22 => "restore".into(),
            23 => "hold-plans".into(),
            _ => "release-plans".into(),
        }
    }

    fn run(&mut self, job: &'static str) -> String {
        if !self.kinds.contains_key(job) || (job != JOBS[0] && self.dice.percent(10)) {
            self.kinds.insert(job, self.dice.pick(KINDS));
        }
        let mut line = format!("run {job}");
        for group in GROUPS.into_iter().take(self.dice.pick([1, 1, 2])) {
            let is_new = !self.settings.contains_key(&(job, group));
            let chosen = self.settings.entry((job, group)).or_default();
            for (position, (chosen, setting)) in chosen.iter_mut().zip(SETTINGS).enumerate() {
                if is_new || self.dice.percent(if position < 3 { 45 } else { 12 }) {
                    *chosen = setting.choose(&mut self.dice);
                }
            }
            line += &format!(" [{group}]{}", words(chosen));
        }
        line + &words(&[self.kinds[job]])
    }

    fn job(&mut self) -> &'static str {
        self.dice.pick([JOBS[0], JOBS[0], JOBS[0], JOBS[1], JOBS[1], JOBS[2]])
    }

    fn node(&mut self) -> String {
        format!("n{}", 1 + self.dice.below(self.nodes))
    }

    fn slot(&mut self) -> String {
        let (job, group) = (self.job(), self.dice.pick([GROUPS[0], GROUPS[0], GROUPS[1]]));
        let is_per_node = self.kinds.get(job).is_some_and(|kind| kind.contains("type=sys"));
        let slot = if is_per_node { self.node() } else { self.dice.pick([0, 0, 1, 2]).to_string() };
        format!("{job}.{group}[{slot}]{}", self.dice.pick(["", "", "", "*"]))
    }
}

fn words(words: &[&str]) -> String {
    words.iter().filter(|word| !word.is_empty()).flat_map(|word| [" ", word]).collect()
}
