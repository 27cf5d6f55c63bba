//! Job files. Each task is a shell script that first notes its start in `$SITE/starts`.

use std::collections::BTreeMap;

/// Not for ever, in case the test is killed before it can clean up.
pub(crate) const IDLE: &str = "exec sleep 600";
pub(crate) const SERVE: &str = r#"exec drover hello "$NOMAD_ADDR_http" "release $RELEASE""#;

pub(crate) fn job(name: &str, groups: &[&Group]) -> String {
    format!("job {name:?} {{\n{}}}\n", groups.iter().map(|group| group.text()).collect::<String>())
}

/// A group of one task, with a service of the group's name on its port `http`.
#[derive(Clone)]
pub(crate) struct Group {
    name: &'static str,
    count: usize,
    release: u32,
    script: String,
    /// The lines of each block.
    lines: BTreeMap<&'static str, BTreeMap<String, String>>,
}

impl Group {
    pub(crate) fn new(name: &'static str, count: usize) -> Self {
        Self { name, count, release: 1, script: IDLE.to_owned(), lines: BTreeMap::new() }
            .with("service", r#"provider = "nomad""#)
            .with("update", "max_parallel = 8")
            .with("update", r#"min_healthy_time = "0s""#)
            .with("task", r#"kill_timeout = "30s""#)
    }

    /// A new release replaces the allocations.
    pub(crate) fn release(&self, release: u32) -> Self {
        Self { release, ..self.clone() }
    }

    /// The task counts as ready once it runs `sleep` or `drover`, so traps must come before those.
    pub(crate) fn script(&self, script: &str) -> Self {
        Self { script: script.to_owned(), ..self.clone() }
    }

    /// The task notes the first of these signals in `$SITE/signals`, and exits.
    pub(crate) fn listening_for(&self, signals: &[&str]) -> Self {
        let trap = |signal| format!(r#"trap "echo {signal} >>$SITE/signals; exit" {signal}; "#);
        self.once_trapped(&signals.iter().map(trap).collect::<String>())
    }

    /// The task answers any signal to stop by making `$SITE/signals`, and exits once `$SITE/go` exists.
    pub(crate) fn lingering(&self) -> Self {
        let linger = r#": >"$SITE/signals"; until [ -e "$SITE/go" ]; do sleep 0.05; done; exit"#;
        self.once_trapped(&format!("trap '{linger}' INT TERM; ")).with("task", r#"kill_timeout = "5m""#)
    }

    fn once_trapped(&self, traps: &str) -> Self {
        self.script(&format!("{traps}sleep 600 & wait"))
    }

    /// Adds an attribute or block to `group`, `port`, `service`, `update`, `task`, `config` or `env`, in
    /// place of any that starts with the same word.
    pub(crate) fn with(&self, block: &'static str, line: &str) -> Self {
        let (mut changed, word) = (self.clone(), line.split(' ').next().unwrap());
        changed.lines.entry(block).or_default().insert(word.to_owned(), format!("{line}\n"));
        changed
    }

    /// The first failure fails the allocation, and its replacement is due after `delay`.
    pub(crate) fn fragile(&self, delay: &str) -> Self {
        let reschedule = format!("unlimited = true\ndelay_function = \"constant\"\ndelay = {delay:?}");
        self.with("group", "restart {\nattempts = 0\nmode = \"fail\"\n}")
            .with("group", &format!("reschedule {{\n{reschedule}\n}}"))
    }

    /// Adds a second task, which runs `script` at a lifecycle hook.
    pub(crate) fn hook(&self, hook: &str, script: &str) -> Self {
        let config = format!("command = \"/bin/sh\"\nargs = [\"-c\", {script:?}]");
        let task = format!(
            "driver = \"raw_exec\"\nkill_timeout = \"1s\"\nlifecycle {{ hook = {hook:?} }}\n\
             env {{ SITE = \"<site>\" }}\nconfig {{\n{config}\n}}"
        );
        self.with("group", &format!("task {hook:?} {{\n{task}\n}}"))
    }

    fn text(&self) -> String {
        let Self { name, count, release, script, .. } = self;
        let script = format!(r#"echo "$NOMAD_ALLOC_ID" >>"$SITE/starts"; {script}"#);
        let lines = |block| self.lines.get(block).into_iter().flat_map(BTreeMap::values).cloned().collect();
        let [group, port, service, update, task, config, env]: [String; 7] =
            ["group", "port", "service", "update", "task", "config", "env"].map(lines);
        format!(
            r#"group {name:?} {{
              count = {count}
              network {{
                port "http" {{
                  {port}
                }}
              }}
              service {{
                name     = {name:?}
                port     = "http"
                {service}
              }}
              update {{
                {update}
              }}
              {group}
              task "main" {{
                driver = "raw_exec"
                config {{
                  command = "/bin/sh"
                  args    = ["-c", {script:?}]
                  {config}
                }}
                env {{
                  SITE    = "<site>"
                  RELEASE = "{release}"
                  {env}
                }}
                {task}
              }}
            }}
            "#
        )
    }
}
