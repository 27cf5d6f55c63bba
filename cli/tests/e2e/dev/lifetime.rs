//! It starts from nothing, and leaves nothing.

use std::{fs, net::TcpListener, path::Path, thread, time::Instant};

use rustix::process::Signal;
use tempfile::tempdir;

use super::{Dev, PATIENCE, Running, get};
use crate::support::command::{Run, example};

fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().next().is_none()
}

/// The command lines of the processes that work in `folder` or name it.
fn processes_in(folder: &Path) -> Vec<String> {
    let inside = |process: fs::DirEntry| {
        let command = String::from_utf8_lossy(&fs::read(process.path().join("cmdline")).ok()?).into_owned();
        let works_there = fs::read_link(process.path().join("cwd")).ok()?.starts_with(folder);
        (works_there || command.contains(folder.to_str()?)).then_some(command)
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(inside).collect()
}

#[test]
fn the_example_answers_and_each_signal_leaves_nothing_behind() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let mut dev = Dev::start(&[&example("hello.nomad")]);
        dev.process.says("hello version 0 is running");
        assert!(get(&dev.process.says("web[0]  ")).ends_with("Hello from hello.web[0]\n"));
        assert_ne!(processes_in(dev.temporary.path()), [""; 0]);
        assert_eq!(dev.process.end(signal), Some(0));
        assert_eq!(processes_in(dev.temporary.path()), [""; 0]);
        assert!(is_empty(dev.temporary.path()));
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
    assert_eq!(processes_in(temporary.path()), [""; 0]);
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
