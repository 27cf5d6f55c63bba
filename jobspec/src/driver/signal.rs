//! The signals that `kill_signal` may name.

/// In the order of their numbers on Linux, from 1.
const NAMES: [&str; 31] = [
    "SIGHUP",
    "SIGINT",
    "SIGQUIT",
    "SIGILL",
    "SIGTRAP",
    "SIGABRT",
    "SIGBUS",
    "SIGFPE",
    "SIGKILL",
    "SIGUSR1",
    "SIGSEGV",
    "SIGUSR2",
    "SIGPIPE",
    "SIGALRM",
    "SIGTERM",
    "SIGSTKFLT",
    "SIGCHLD",
    "SIGCONT",
    "SIGSTOP",
    "SIGTSTP",
    "SIGTTIN",
    "SIGTTOU",
    "SIGURG",
    "SIGXCPU",
    "SIGXFSZ",
    "SIGVTALRM",
    "SIGPROF",
    "SIGWINCH",
    "SIGIO",
    "SIGPWR",
    "SIGSYS",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal {
    name: &'static str,
    number: i32,
}

impl Signal {
    pub(crate) const NAMES: &[&str] = &NAMES;

    /// Takes `SIGTERM` in any case.
    pub fn named(name: &str) -> Option<Self> {
        let (name, number) =
            NAMES.into_iter().zip(1..).find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(Self { name, number })
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    /// Its number on Linux.
    pub fn number(self) -> i32 {
        self.number
    }
}
