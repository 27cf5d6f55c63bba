//! What processes, and the whole host, are using.

use std::{fs, path::Path, time::Duration};

use drover_proto::agent::HostUsage;
use rustix::{
    param::{clock_ticks_per_second, page_size},
    process::Pid,
};

/// What has been used so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Meter {
    pub memory_bytes: u64,
    pub cpu: Duration,
}

impl Meter {
    /// The time of a child that has ended counts as its parent's.
    pub(crate) fn of_processes(pids: &[Pid]) -> Self {
        let (mut ticks, mut pages) = (0, 0);
        for stat in
            pids.iter().filter_map(|pid| fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid())).ok())
        {
            let fields = numbers(stat.rsplit(')').next().unwrap_or_default());
            ticks += fields.iter().skip(11).take(4).sum::<u64>();
            pages += fields.get(21).unwrap_or(&0);
        }
        Self { memory_bytes: pages * page_size() as u64, cpu: time(ticks) }
    }

    pub(crate) fn of_host() -> Self {
        let stat = fs::read_to_string("/proc/stat").unwrap_or_default();
        let fields = numbers(stat.lines().next().unwrap_or_default());
        // All but the label, and the time spent idle or waiting for a disk.
        Self { memory_bytes: 0, cpu: time([1, 2, 3, 6, 7].iter().filter_map(|&at| fields.get(at)).sum()) }
    }

    /// Of one core.
    pub(crate) fn cpu_percent(self, before: Self, elapsed: Duration) -> f64 {
        100.0 * self.cpu.saturating_sub(before.cpu).div_duration_f64(elapsed)
    }
}

pub(crate) fn of_host(data_dir: &Path, cpu_percent: f64) -> HostUsage {
    let info = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let bytes = |name| {
        info.lines().find_map(|line| numbers(line.strip_prefix(name)?).first().copied()).unwrap_or(0) << 10
    };
    let disk = rustix::fs::statvfs(data_dir).map(|it| (it.f_blocks * it.f_frsize, it.f_bavail * it.f_frsize));
    let (disk_bytes, disk_available_bytes) = disk.unwrap_or_default();
    HostUsage {
        memory_bytes: bytes("MemTotal:"),
        memory_available_bytes: bytes("MemAvailable:"),
        cpu_percent,
        disk_bytes,
        disk_available_bytes,
        uptime_seconds: rustix::system::sysinfo().uptime.unsigned_abs(),
    }
}

/// A word that is no number keeps its place, as zero.
fn numbers(text: &str) -> Vec<u64> {
    text.split_whitespace().map(|word| word.parse().unwrap_or(0)).collect()
}

fn time(ticks: u64) -> Duration {
    Duration::from_millis(ticks * 1000 / clock_ticks_per_second().max(1))
}
