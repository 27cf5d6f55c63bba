//! The rules for a `task` block.

use super::{Checker, Place, escapes};
use crate::{
    Diagnostic, Driver, GoDuration, Hook, Labels, LogConfig, Resources, Signal, Task, TaskGroup,
    diagnostic::did_you_mean,
    driver,
    driver::{CommandConfig, ConfigError, DockerConfig},
};

impl Checker<'_> {
    pub(super) fn task(&mut self, at: Place, group: &TaskGroup, task: &Task) {
        self.name(at.field("Name"), "the task's name", &task.name);
        self.require(
            !task.name.contains(['/', '\\']),
            at.field("Name"),
            "the task's name can't hold a slash",
        );
        self.require(
            task.name != "alloc",
            at.field("Name"),
            "a task can't have the name of the shared folder",
        );
        self.driver(at, group, task);
        self.labels(at, "Env", &task.env);
        self.labels(at, "Meta", &task.meta);
        self.require(
            !task.user.contains(char::is_control),
            at.field("User"),
            "`user` can't hold a control character",
        );
        self.stopping(at, group, task);
        self.resources(at.field("Resources"), &task.resources);
        if Driver::of(task) == Some(Driver::RawExec) {
            self.needs(
                task.volume_mounts.is_empty(),
                at,
                "raw_exec mounts nothing: use the volume's path on the node, or the exec driver",
            );
            if task.resources.memory_max_mb != 0 {
                let finding =
                    Diagnostic::warning("memory_max: no effect, since raw_exec does not limit memory");
                self.warn(at.field("Resources"), finding.about("memory_max"));
            }
        }
        self.logs(at.field("LogConfig"), &task.log_config, group);
        if task.restart_policy != group.restart_policy {
            self.restart_of_task(at.field("RestartPolicy"), &task.restart_policy);
        }
        if let Some(hook) = task.hook() {
            self.one_of(at.field("Lifecycle").field("Hook"), hook.as_str(), Hook::WORDS);
        }
        self.placement(at, &task.constraints, &task.affinities, &[]);
        self.each(at, "Constraints", &task.constraints, |this, at, constraint| {
            this.require(
                !constraint.operand.starts_with("distinct_"),
                at,
                "this operator belongs on a group or a job",
            );
        });
        self.provisions(at, group, task);
    }

    /// For maps that end up in a process's environment.
    pub(super) fn labels(&mut self, at: Place, field: &'static str, labels: &Labels) {
        for (name, value) in labels {
            self.require(!name.is_empty(), at.entry(field, name), "a variable's name is empty");
            if value.contains('\0') {
                self.error(at.entry(field, name), format!("the value of {name:?} holds a NUL character"));
            }
        }
    }

    fn driver(&mut self, at: Place, group: &TaskGroup, task: &Task) {
        self.given(at.field("Driver"), &task.driver);
        let mut is_well_formed = true;
        for (option, problem) in driver::problems(task) {
            is_well_formed = false;
            // A misspelling is worth an error even in a job that is refused anyway.
            if problem.has_help() {
                self.report(at.entry("Config", option), problem);
            } else {
                self.doomed(at.entry("Config", option), problem);
            }
        }
        let read = match Driver::of(task).filter(|_| is_well_formed) {
            None => return,
            Some(Driver::Docker) => {
                DockerConfig::of(task, &str::to_owned).map(|it| self.container(at, group, &it))
            }
            Some(_) => CommandConfig::of(task, &str::to_owned).map(|it| self.command(at, it)),
        };
        match read {
            Ok(()) | Err(ConfigError::Unfilled { .. }) => {}
            Err(error) => self.doomed(at.field("Config"), Diagnostic::error(error.to_string())),
        }
        let is_root = Driver::of(task) == Some(Driver::Exec) && matches!(task.user.as_str(), "root" | "0");
        self.needs(
            !is_root,
            at.field("User"),
            "the exec driver runs nothing as root: use raw_exec or docker",
        );
    }

    fn container(&mut self, at: Place, group: &TaskGroup, config: &DockerConfig) {
        let network = &config.network;
        let is_known = |label: &String| label.contains("${") || group.ports().any(|port| port.label == label);
        if let Some(label) =
            network.ports.iter().chain(network.port_map.keys()).find(|label| !is_known(label))
        {
            let finding = Diagnostic::error(format!("the group has no port labelled {label:?}"));
            // A container in its group's bridge network publishes nothing itself.
            let is_moot = group.bridge().is_some() && network.mode.is_none();
            if is_moot {
                self.warn(at.field("Config"), finding)
            } else {
                self.doomed(at.field("Config"), finding)
            }
        }
    }

    fn command(&mut self, at: Place, config: CommandConfig) {
        let has_nul = config
            .args
            .iter()
            .chain([&config.command])
            .chain(&config.work_dir)
            .any(|text| text.contains('\0'));
        self.require(!has_nul, at.field("Config"), "a command or an argument holds a NUL character");
        for (option, path) in [("command", config.command), ("work_dir", config.work_dir.unwrap_or_default())]
        {
            let stays = path.starts_with('/') || !escapes(&path);
            self.needs(
                stays,
                at.entry("Config", option),
                "a relative path can't lead out of the allocation's folder",
            );
        }
    }

    fn stopping(&mut self, at: Place, group: &TaskGroup, task: &Task) {
        self.at_least(at.field("KillTimeout"), task.kill_timeout, GoDuration::ZERO);
        self.at_least(at.field("ShutdownDelay"), task.shutdown_delay, GoDuration::ZERO);
        for (field, time) in [("KillTimeout", task.kill_timeout), ("ShutdownDelay", task.shutdown_delay)] {
            if (1..1_000_000).contains(&time.0) {
                let finding =
                    Diagnostic::warning(format!("this is only {time}: a bare number counts nanoseconds"));
                self.warn(at.field(field), finding.help(format!("for seconds, write \"{}s\"", time.0)));
            }
        }
        let deadline = group.update.progress_deadline;
        if self.job.job_type == crate::JobType::Service
            && deadline > GoDuration::ZERO
            && task.kill_timeout > deadline
        {
            self.error(
                at.field("KillTimeout"),
                format!("`kill_timeout` is longer than the `progress_deadline` of {deadline}"),
            );
        }
        let signal = &task.kill_signal;
        if !signal.is_empty() && Signal::named(signal).is_none() {
            let in_full = format!("SIG{}", signal.to_uppercase().trim_start_matches("SIG"));
            let error = Diagnostic::error(format!("{signal:?} is not a signal"));
            self.doomed(
                at.field("KillSignal"),
                error.maybe_help(did_you_mean(&in_full, Signal::NAMES.iter().copied())),
            );
        }
    }

    fn resources(&mut self, at: Place, resources: &Resources) {
        let most = u32::MAX.into();
        if resources.cores == 0 {
            self.within(at.field("CPU"), resources.cpu, 1, most);
        } else {
            self.at_least(at.field("Cores"), resources.cores, 1);
            self.require(resources.cpu == 0, at, "set either `cpu` or `cores`");
        }
        self.within(at.field("MemoryMB"), resources.memory_mb, 10, most);
        if !matches!(resources.memory_max_mb, 0 | -1) {
            self.at_least(at.field("MemoryMaxMB"), resources.memory_max_mb, resources.memory_mb);
        }
        self.within(at.field("SecretsMB"), resources.secrets_mb, 0, resources.memory_mb.max(0));
    }

    fn logs(&mut self, at: Place, logs: &LogConfig, group: &TaskGroup) {
        self.at_least(at.field("MaxFiles"), logs.max_files, 1);
        self.at_least(at.field("MaxFileSizeMB"), logs.max_file_size_mb, 1);
        let (needed, disk) =
            (logs.max_files.saturating_mul(logs.max_file_size_mb), group.ephemeral_disk.size_mb);
        if needed >= disk {
            let error = Diagnostic::error(format!(
                "the logs may take {needed} MB, which fills the group's {disk} MB of disk"
            ))
            .help("raise `size` in `ephemeral_disk`, or lower `max_files` or `max_file_size` in `logs`");
            self.report(at, error);
        }
    }
}
