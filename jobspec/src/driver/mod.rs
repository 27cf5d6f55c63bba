//! The task drivers, and what each takes in `config`.

mod command;
mod docker;
mod image;
mod mounts;
mod options;
mod reader;
mod signal;

pub use command::CommandConfig;
pub use docker::{ContainerNetwork, DockerConfig, HostDevice, Isolation, Limits, Logging, Ulimit};
pub use image::{Credentials, Image};
pub use mounts::{Bind, Mount, MountKind};
pub(crate) use options::problems;
pub use reader::ConfigError;
pub use signal::Signal;

use crate::Task;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    RawExec,
    Exec,
    Docker,
}

impl Driver {
    /// `None` for a driver that Drover lacks.
    pub fn of(task: &Task) -> Option<Self> {
        [Self::RawExec, Self::Exec, Self::Docker].into_iter().find(|driver| driver.name() == task.driver)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::RawExec => "raw_exec",
            Self::Exec => "exec",
            Self::Docker => "docker",
        }
    }
}
