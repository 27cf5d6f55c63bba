//! What this host is, from local files and system calls alone.

use std::{collections::BTreeMap, fs, net::Ipv4Addr, thread};

use drover_jobspec::runtime::{Fingerprint, Room};
use rustix::system::{sysinfo, uname};

use crate::{Config, Error, drivers};

const MIB: u64 = 1 << 20;
/// For hosts that don't say, such as most virtual ARM machines.
const USUAL_MHZ: u64 = 2000;

pub(crate) fn host_name() -> String {
    uname().nodename().to_string_lossy().into_owned()
}

/// Unless one is advertised, the address is loopback until a server has been reached.
pub(crate) fn take(config: &Config) -> Result<Fingerprint, Error> {
    let (cpu_info, os) = (read("/proc/cpuinfo"), read("/etc/os-release"));
    let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    let mhz = core_mhz(&cpu_info);
    let (disk, disk_free) = rustix::fs::statvfs(&config.data_dir).map_or((0, 0), |it| {
        (it.f_blocks.saturating_mul(it.f_frsize), it.f_bavail.saturating_mul(it.f_frsize))
    });
    let capacity = Room {
        cpu_mhz: config.cpu_mhz.unwrap_or(cores.saturating_mul(mhz)),
        memory_mb: config.memory_mb.unwrap_or(memory_bytes() / MIB),
        disk_mb: config.disk_mb.unwrap_or(disk / MIB),
    };
    check_reserved(config.reserved, capacity)?;
    let kernel = uname();
    let facts = [
        ("cpu.arch", go_arch().to_owned()),
        ("cpu.frequency", mhz.to_string()),
        ("cpu.modelname", field(&cpu_info, "model name", ':').to_owned()),
        ("cpu.numcores", cores.to_string()),
        ("cpu.totalcompute", capacity.cpu_mhz.to_string()),
        ("drover.version", env!("CARGO_PKG_VERSION").to_owned()),
        ("kernel.arch", kernel.machine().to_string_lossy().into_owned()),
        ("kernel.name", "linux".to_owned()),
        ("kernel.version", kernel.release().to_string_lossy().into_owned()),
        ("memory.totalbytes", capacity.memory_mb.saturating_mul(MIB).to_string()),
        ("os.name", field(&os, "ID", '=').to_owned()),
        ("os.version", field(&os, "VERSION_ID", '=').to_owned()),
        ("unique.hostname", host_name()),
        ("unique.storage.bytesfree", disk_free.to_string()),
        ("unique.storage.bytestotal", disk.to_string()),
    ];
    let mut attributes: BTreeMap<_, _> = facts
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, it)| (name.to_owned(), it))
        .collect();
    let drivers = drivers::enabled(config);
    attributes.extend(drivers.iter().map(|driver| (format!("driver.{driver}"), "1".to_owned())));
    if let Some(docker) = &config.docker {
        let allowed =
            [("privileged", docker.privileged), ("volumes", docker.volumes)].into_iter().filter(|it| it.1);
        attributes
            .extend(allowed.map(|(what, _)| (format!("driver.docker.{what}.enabled"), "true".to_owned())));
    }
    let name = config.name.clone().unwrap_or_else(host_name);
    let address = config.advertise.unwrap_or(Ipv4Addr::LOCALHOST.into());
    Ok(Fingerprint {
        datacenter: config.datacenter.clone(),
        class: config.node_class.clone(),
        pool: config.node_pool.clone(),
        host_networks: config.host_networks.clone(),
        host_volumes: config.find_volumes()?,
        reserved: config.reserved,
        reserved_ports: config.reserved_ports.clone(),
        dynamic_ports: config.dynamic_ports,
        drivers,
        bridges: crate::network::is_possible(),
        attributes,
        meta: config.meta.clone(),
        ..Fingerprint::new(name, address, capacity)
    })
}

fn check_reserved(reserved: Room, capacity: Room) -> Result<(), Error> {
    let amounts = [
        ("cpu-mhz", reserved.cpu_mhz, capacity.cpu_mhz),
        ("memory-mb", reserved.memory_mb, capacity.memory_mb),
        ("disk-mb", reserved.disk_mb, capacity.disk_mb),
    ];
    let excess = amounts.into_iter().find(|(_, reserved, capacity)| reserved > capacity);
    excess.map_or(Ok(()), |(flag, reserved, capacity)| Err(Error::Reserved { flag, reserved, capacity }))
}

/// The rated speed if it is known, since the current one changes from one start to the next.
fn core_mhz(cpu_info: &str) -> u64 {
    let rated_khz = read("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq").trim().parse::<u64>();
    let current = || field(cpu_info, "cpu MHz", ':').split('.').next()?.parse().ok();
    rated_khz.ok().map(|khz| khz / 1000).or_else(current).filter(|&mhz| mhz > 0).unwrap_or(USUAL_MHZ)
}

/// The host's memory, or a container's limit if that is less.
fn memory_bytes() -> u64 {
    let info = sysinfo();
    let limits = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let installed = (info.totalram as u64).saturating_mul(info.mem_unit.into());
    limits.iter().filter_map(|path| read(path).trim().parse().ok()).fold(installed, u64::min)
}

/// Job files compare `cpu.arch` with Go's names.
fn go_arch() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    }
}

fn field<'a>(text: &'a str, name: &str, separator: char) -> &'a str {
    let found =
        text.lines().filter_map(|line| line.split_once(separator)).find(|(key, _)| key.trim() == name);
    found.map_or("", |(_, value)| value.trim().trim_matches('"'))
}

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_default()
}
