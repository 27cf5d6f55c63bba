//! Clusters of real processes, and ways to harm and observe them.
//!
//! A test starts a [`Cluster`], drives it through the CLI, and ends with [`Cluster::finish`], which
//! compares what is declared, what the API says and what is so on the host.

mod agreement;
pub(crate) mod api;
mod cluster;
mod host;
mod job;
mod link;
mod member;
mod mount;
mod site;
mod wait;

use std::{env, io::Write, thread};

pub(crate) use cluster::{Cluster, Setup};
pub(crate) use host::{Process, supervisors_of};
pub(crate) use job::{Group, IDLE, SERVE, job};
pub(crate) use link::Link;
pub(crate) use member::Member;
pub(crate) use mount::{Mount, wipe};
pub(crate) use site::Site;
pub(crate) use wait::{always, eventually, found, settles, stays};

/// Whether to skip a test for want of root.
pub(crate) fn lacks_root() -> bool {
    skips(!rustix::process::geteuid().is_root(), "root")
}

/// Whether to skip a test for want of a writable cgroup v2 hierarchy.
pub(crate) fn lacks_cgroups() -> bool {
    skips(!host::has_cgroups(), "a cgroup v2 hierarchy that it can write in")
}

/// Whether to skip a test for want of a program beyond the POSIX shell and its utilities.
pub(crate) fn lacks_program(name: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    skips(!env::split_paths(&path).any(|folder| folder.join(name).is_file()), name)
}

/// Whether to skip a test for want of a Docker daemon.
pub(crate) fn lacks_docker() -> bool {
    let answer = std::process::Command::new("docker").arg("version").output();
    skips(!answer.is_ok_and(|it| it.status.success()), "a Docker daemon")
}

pub(crate) fn skips(is_missing: bool, need: &str) -> bool {
    if is_missing {
        assert!(env::var("CI").as_deref() != Ok("true"), "this test needs {need}, and CI skips nothing");
        // Not `eprintln!`, which is hidden for a test that passes.
        let notice = format!("skipped {}: it needs {need}\n", thread::current().name().unwrap_or("a test"));
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    is_missing
}
