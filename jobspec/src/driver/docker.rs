//! The `config` of a `docker` task.

use std::collections::BTreeMap;

use super::{
    Bind, Image, Mount,
    reader::{ConfigError, Read, Reader, parse},
};
use crate::{Dns, Labels, Task};

#[derive(Clone, Debug, PartialEq)]
pub struct DockerConfig {
    pub image: Image,
    pub entrypoint: Vec<String>,
    /// `command`, then `args`.
    pub command: Vec<String>,
    pub work_dir: Option<String>,
    pub labels: Labels,
    pub interactive: bool,
    pub tty: bool,
    pub init: bool,
    pub no_health_checks: bool,
    pub logging: Option<Logging>,
    pub volumes: Vec<Bind>,
    pub volume_driver: Option<String>,
    pub mounts: Vec<Mount>,
    pub network: ContainerNetwork,
    pub isolation: Isolation,
    pub limits: Limits,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Logging {
    pub driver: Option<String>,
    pub options: Labels,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ContainerNetwork {
    pub mode: Option<String>,
    /// The labels of the group's ports that it publishes.
    pub ports: Vec<String>,
    /// The port inside the container, by label.
    pub port_map: BTreeMap<String, u16>,
    pub hostname: Option<String>,
    pub dns: Dns,
    pub extra_hosts: Vec<String>,
    pub aliases: Vec<String>,
    pub ipv4_address: Option<String>,
    pub ipv6_address: Option<String>,
    pub mac_address: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Isolation {
    pub privileged: bool,
    /// In lower case, without `cap_`.
    pub cap_add: Vec<String>,
    pub cap_drop: Vec<String>,
    pub security_opt: Vec<String>,
    pub devices: Vec<HostDevice>,
    pub group_add: Vec<String>,
    pub readonly_rootfs: bool,
    pub runtime: Option<String>,
    pub sysctls: Labels,
    pub cgroupns: Option<String>,
    pub ipc_mode: Option<String>,
    pub pid_mode: Option<String>,
    pub userns_mode: Option<String>,
    pub uts_mode: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostDevice {
    pub host_path: String,
    pub container_path: Option<String>,
    pub permissions: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    pub cpu_is_hard: bool,
    pub cpu_period_micros: Option<i64>,
    pub cpuset: Option<String>,
    pub memory_hard_mb: Option<i64>,
    pub oom_score_adj: Option<i64>,
    pub pids: Option<i64>,
    pub shm_bytes: Option<i64>,
    pub storage: Labels,
    pub ulimits: Vec<Ulimit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ulimit {
    pub name: String,
    pub soft: i64,
    pub hard: i64,
}

impl DockerConfig {
    /// `fill` replaces the runtime variables in a text.
    pub fn of(task: &Task, fill: &dyn Fn(&str) -> String) -> Result<Self, ConfigError> {
        let config = &mut Reader::of(task, fill);
        let logging = |it: &mut Reader| {
            Ok(Logging { driver: it.text("type")?.or(it.text("driver")?), options: it.labels("config")? })
        };
        let mounts = [config.each("mount", Mount::read)?, config.each("mounts", Mount::read)?].concat();
        Ok(Self {
            entrypoint: config.texts("entrypoint")?,
            command: config.text("command")?.into_iter().chain(config.texts("args")?).collect(),
            work_dir: config.text("work_dir")?,
            labels: config.labels("labels")?,
            interactive: config.flag("interactive")?,
            tty: config.flag("tty")?,
            init: config.flag("init")?,
            no_health_checks: config.last("healthchecks", |it| it.flag("disable"))?.unwrap_or(false),
            logging: config.last("logging", logging)?,
            volumes: config.texts("volumes")?.iter().map(|it| Bind::read(it)).collect::<Read<_>>()?,
            volume_driver: config.text("volume_driver")?,
            mounts,
            network: ContainerNetwork::read(config)?,
            isolation: Isolation::read(config)?,
            limits: Limits::read(config)?,
            image: Image::read(config)?,
        })
    }

    /// Only the image, which can be known before the task's other variables are.
    pub fn image_of(task: &Task, fill: &dyn Fn(&str) -> String) -> Result<Image, ConfigError> {
        Image::read(&mut Reader::of(task, fill))
    }

    /// Only `port_map`, which the task's variables depend on.
    pub fn port_map_of(task: &Task) -> Result<BTreeMap<String, u16>, ConfigError> {
        port_map(&mut Reader::of(task, &str::to_owned))
    }
}

impl ContainerNetwork {
    fn read(config: &mut Reader) -> Read<Self> {
        Ok(Self {
            mode: config.text("network_mode")?,
            ports: config.texts("ports")?,
            port_map: port_map(config)?,
            hostname: config.text("hostname")?,
            dns: Dns {
                servers: config.texts("dns_servers")?,
                searches: config.texts("dns_search_domains")?,
                options: config.texts("dns_options")?,
            },
            extra_hosts: config.texts("extra_hosts")?,
            aliases: config.texts("network_aliases")?,
            ipv4_address: config.text("ipv4_address")?,
            ipv6_address: config.text("ipv6_address")?,
            mac_address: config.text("mac_address")?,
        })
    }
}

fn port_map(config: &mut Reader) -> Read<BTreeMap<String, u16>> {
    let entry =
        |(label, port): (String, String)| Ok((label, parse("port_map", &port, "a block of port numbers")?));
    config.labels("port_map")?.into_iter().map(entry).collect()
}

impl Isolation {
    fn read(config: &mut Reader) -> Read<Self> {
        let device = |it: &mut Reader| {
            Ok(HostDevice {
                host_path: it.required("host_path")?,
                container_path: it.text("container_path")?,
                permissions: it.text("cgroup_permissions")?,
            })
        };
        Ok(Self {
            privileged: config.flag("privileged")?,
            cap_add: config.texts("cap_add")?.iter().map(|name| capability(name)).collect(),
            cap_drop: config.texts("cap_drop")?.iter().map(|name| capability(name)).collect(),
            security_opt: config.texts("security_opt")?,
            devices: config.each("devices", device)?,
            group_add: config.texts("group_add")?,
            readonly_rootfs: config.flag("readonly_rootfs")?,
            runtime: config.text("runtime")?,
            sysctls: config.labels("sysctl")?,
            cgroupns: config.text("cgroupns")?,
            ipc_mode: config.text("ipc_mode")?,
            pid_mode: config.text("pid_mode")?,
            userns_mode: config.text("userns_mode")?,
            uts_mode: config.text("uts_mode")?,
        })
    }
}

impl Limits {
    fn read(config: &mut Reader) -> Read<Self> {
        let ulimit = |(name, text): (String, String)| {
            let (soft, hard) = text.split_once(':').unwrap_or((&text, &text));
            let number = |text| parse("ulimit", text, "a block of \"LIMIT\" or \"SOFT:HARD\"");
            Ok(Ulimit { name, soft: number(soft)?, hard: number(hard)? })
        };
        Ok(Self {
            cpu_is_hard: config.flag("cpu_hard_limit")?,
            cpu_period_micros: config.number("cpu_cfs_period")?,
            cpuset: config.text("cpuset_cpus")?,
            memory_hard_mb: config.number("memory_hard_limit")?,
            oom_score_adj: config.number("oom_score_adj")?,
            pids: config.number("pids_limit")?,
            shm_bytes: config.number("shm_size")?,
            storage: config.labels("storage_opt")?,
            ulimits: config.labels("ulimit")?.into_iter().map(ulimit).collect::<Read<_>>()?,
        })
    }
}

pub(super) fn capability(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    name.strip_prefix("cap_").unwrap_or(&name).to_owned()
}
