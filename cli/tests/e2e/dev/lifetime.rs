//! It starts from nothing, and leaves nothing.

use std::{
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    thread,
    time::Instant,
};

use rustix::process::Signal;
use tempfile::tempdir;

use super::{Dev, PATIENCE, Running, get};
use crate::support::command::{Run, example};

fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().next().is_none()
}

/// The `/proc` folders of the processes that work in `folder` or name it.
fn processes_in(folder: &Path) -> Vec<PathBuf> {
    let is_inside = |process: &PathBuf| {
        let command = fs::read(process.join("cmdline")).unwrap_or_default();
        fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(folder))
            || String::from_utf8_lossy(&command).contains(folder.to_str().unwrap())
    };
    fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).filter(is_inside).collect()
}

/// The agent's topmost cgroup around a process. Without root it has none.
fn cgroup_of(process: &Path) -> Option<PathBuf> {
    let listing = fs::read_to_string(process.join("cgroup")).ok()?;
    let own = Path::new(listing.lines().find_map(|line| line.strip_prefix("0::/"))?);
    let top = own
        .ancestors()
        .find(|path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"drover-")))?;
    ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"]
        .map(|root| Path::new(root).join(top))
        .into_iter()
        .find(|path| path.exists())
}

#[test]
fn the_example_answers_and_each_signal_leaves_nothing_behind() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let mut dev = Dev::start(&[&example("hello.nomad")]);
        dev.process.says("hello version 0 is running");
        assert!(get(&dev.process.says("web[0]  ")).ends_with("Hello from hello.web[0]\n"));
        let processes = processes_in(dev.temporary.path());
        let cgroup = processes.iter().find_map(|process| cgroup_of(process));
        assert!(!processes.is_empty());
        assert_eq!(dev.process.end(signal), Some(0));
        assert_eq!(processes_in(dev.temporary.path()), Vec::<PathBuf>::new());
        assert!(is_empty(dev.temporary.path()));
        assert_eq!(cgroup.filter(|cgroup| cgroup.exists()), None);
    }
}

#[test]
fn ctrl_c_during_start_up_leaves_nothing_behind() {
    let (temporary, started) = (tempdir().unwrap(), Instant::now());
    let mut dev = Running::start(Dev::command(&temporary, "127.0.0.1:0").arg(example("hello.nomad")));
    while is_empty(temporary.path()) {
        assert!(started.elapsed() < PATIENCE);
        thread::yield_now();
    }
    assert_eq!(dev.end(Signal::INT), Some(0));
    assert_eq!(processes_in(temporary.path()), Vec::<PathBuf>::new());
    assert!(is_empty(temporary.path()));
}

#[test]
fn a_bad_file_or_a_taken_port_fails_before_anything_starts() {
    let (temporary, taken) = (tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    Dev::command(&temporary, "127.0.0.1:0").arg("-").run_with_input("job {").exits(1).complains("<stdin>:1");
    let address = taken.local_addr().unwrap().to_string();
    Dev::command(&temporary, &address)
        .run()
        .exits(1)
        .complains(&format!("{address} is taken"))
        .complains("--http");
    assert!(is_empty(temporary.path()));
}
