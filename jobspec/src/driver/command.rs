//! The `config` of a `raw_exec` or `exec` task.

use super::reader::{ConfigError, Reader, misfit};
use crate::Task;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandConfig {
    pub command: String,
    pub args: Vec<String>,
    pub work_dir: Option<String>,
    /// These three are for `exec` alone.
    pub shares_pids: bool,
    pub shares_ipc: bool,
    pub binds_low_ports: bool,
}

impl CommandConfig {
    /// `fill` replaces the runtime variables in a text.
    pub fn of(task: &Task, fill: &dyn Fn(&str) -> String) -> Result<Self, ConfigError> {
        let mut config = Reader::of(task, fill);
        let mut is_shared = |option| match config.text(option)?.as_deref() {
            None | Some("private") => Ok(false),
            Some("host") => Ok(true),
            Some(other) => Err(misfit(option, other, "\"private\" or \"host\"")),
        };
        let (shares_pids, shares_ipc) = (is_shared("pid_mode")?, is_shared("ipc_mode")?);
        let added = config.texts("cap_add")?;
        if let Some(other) = added.iter().find(|it| super::docker::capability(it) != "net_bind_service") {
            return Err(misfit(
                "cap_add",
                other,
                "[\"net_bind_service\"], the one capability that exec grants",
            ));
        }
        Ok(Self {
            command: config.required("command")?,
            args: config.texts("args")?,
            work_dir: config.text("work_dir")?,
            shares_pids,
            shares_ipc,
            binds_low_ports: !added.is_empty(),
        })
    }
}
