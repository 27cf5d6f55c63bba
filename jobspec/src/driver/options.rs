//! The options of the drivers that Drover knows, so that a misspelt one is caught at submission.

use serde_json::Value;

use super::reader::text;
use crate::{Diagnostic, Task, diagnostic::did_you_mean};

struct Driver {
    name: &'static str,
    required: &'static str,
    /// Names, separated by spaces.
    options: &'static [(Kind, &'static str)],
}

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Number,
    Flag,
    Texts,
    /// A block, a map, or a list of either.
    Nested,
}

const DRIVERS: &[Driver] = &[
    Driver {
        name: "raw_exec",
        required: "command",
        options: &[
            (Kind::Text, "command work_dir cgroup_v2_override"),
            (Kind::Number, "oom_score_adj"),
            (Kind::Texts, "args"),
            (Kind::Nested, "cgroup_v1_override"),
        ],
    },
    Driver {
        name: "exec",
        required: "command",
        options: &[
            (Kind::Text, "command work_dir pid_mode ipc_mode"),
            (Kind::Texts, "args cap_add cap_drop"),
        ],
    },
    Driver {
        name: "docker",
        required: "image",
        options: &[
            (
                Kind::Text,
                "image command cgroupns cpuset_cpus hostname image_pull_timeout ipc_mode ipv4_address \
                 ipv6_address isolation load mac_address network_mode pid_mode runtime userns_mode uts_mode \
                 volume_driver work_dir",
            ),
            (
                Kind::Number,
                "container_exists_attempts cpu_cfs_period memory_hard_limit oom_score_adj pids_limit shm_size",
            ),
            (
                Kind::Flag,
                "advertise_ipv6_address auth_soft_fail cpu_hard_limit force_pull init interactive privileged \
                 readonly_rootfs tty",
            ),
            (
                Kind::Texts,
                "args cap_add cap_drop dns_options dns_search_domains dns_servers entrypoint extra_hosts \
                 group_add network_aliases ports security_opt volumes",
            ),
            (
                Kind::Nested,
                "auth devices healthchecks labels logging mount mounts port_map storage_opt sysctl ulimit",
            ),
        ],
    },
];

/// What is wrong with a task's `config`, and in which option. Nothing, for a driver that is not known.
pub(crate) fn problems(task: &Task) -> impl Iterator<Item = (&str, Diagnostic)> {
    DRIVERS.iter().filter(|driver| driver.name == task.driver).flat_map(|driver| {
        let given = task.config.get(driver.required).is_some_and(|value| !value.is_null() && value != "");
        let missing = (!given).then(|| {
            let message = format!("the {} driver needs `{}` in `config`", driver.name, driver.required);
            (driver.required, Diagnostic::error(message))
        });
        let wrong = task
            .config
            .iter()
            .filter_map(|(name, value)| Some((name.as_str(), driver.problem(name, value)?)));
        wrong.chain(missing)
    })
}

impl Driver {
    fn options(&self) -> impl Iterator<Item = (&'static str, Kind)> {
        self.options.iter().flat_map(|(kind, names)| names.split(' ').map(|name| (name, *kind)))
    }

    fn problem(&self, name: &str, value: &Value) -> Option<Diagnostic> {
        let Some((_, kind)) = self.options().find(|(known, _)| *known == name) else {
            let unknown = Diagnostic::error(format!("the {} driver has no option `{name}`", self.name));
            return Some(unknown.maybe_help(did_you_mean(name, self.options().map(|(name, _)| name))));
        };
        // A runtime variable may stand for a value of any simple type.
        let spelt = |is: fn(&str) -> bool| text(value).is_some_and(|text| is(&text) || text.contains("${"));
        let (fits, expected) = match kind {
            Kind::Text => (text(value).is_some(), "a string"),
            Kind::Number => (spelt(|text| text.parse::<f64>().is_ok()), "a number"),
            Kind::Flag => (spelt(|text| matches!(text, "true" | "false")), "true or false"),
            Kind::Texts => (
                value.as_array().is_some_and(|all| all.iter().all(|one| text(one).is_some())),
                "a list of strings",
            ),
            Kind::Nested => (value.is_array() || value.is_object(), "a block"),
        };
        (!fits && !value.is_null()).then(|| Diagnostic::error(format!("`{name}` must be {expected}")))
    }
}
