//! From a task in a job to a program on this host. `raw_exec` is the one driver.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::Path,
};

use drover_jobspec::{
    Job, RawExecConfig, Task,
    runtime::{Environment, Fingerprint, Folders, NodeId, Placement},
};
use rustix::process::Signal;

use crate::{
    Config,
    host::layout::{SHARED, is_task_name},
    reconciler::{Refusal, Subject},
    supervisor::{Inheritance, LogLimits, Payload, Program},
};

const RAW_EXEC: &str = "raw_exec";
/// All that a task gets of the agent's environment, which may hold secrets.
const INHERITED: [&str; 4] = ["PATH", "LANG", "LC_ALL", "TZ"];
/// And these, if it runs as the agent's user.
const PERSONAL: [&str; 3] = ["HOME", "USER", "LOGNAME"];
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub(crate) fn enabled(config: &Config) -> BTreeSet<String> {
    config.raw_exec.then(|| RAW_EXEC.to_owned()).into_iter().collect()
}

pub(crate) fn stop_signal(name: &str) -> Signal {
    let named =
        drover_jobspec::Signal::named(name).and_then(|signal| Signal::from_named_raw(signal.number()));
    named.unwrap_or(Signal::INT)
}

pub(crate) fn program(
    Subject { placement, job }: &Subject,
    name: &str,
    node: NodeId,
    host: &Fingerprint,
    alloc_dir: &Path,
) -> Result<Program, Refusal> {
    let task = job.group(&placement.group).and_then(|group| group.task(name));
    let task = task.ok_or_else(|| Refusal::lasting(format!("the job has no task {name:?}")))?;
    if !host.drivers.contains(&task.driver) {
        return Err(Refusal::lasting(format!("the {:?} driver is not enabled on this node", task.driver)));
    }
    let config = RawExecConfig::of(task).map_err(|error| Refusal::lasting(error.to_string()))?;

    let own = |folder| alloc_dir.join(name).join(folder).to_string_lossy().into_owned();
    let alloc = alloc_dir.join(SHARED).to_string_lossy().into_owned();
    let folders = Folders { alloc, task: own("local"), secrets: own("secrets") };
    let environment = Environment::with_folders(job, placement, Some(task), node, host, &folders);
    let user = Some(environment.interpolate(&task.user)).filter(|user| !user.is_empty());
    let mut env = base_environment(user.is_none());
    env.extend(environment.variables().map(|(name, value)| (name.to_owned(), value.to_owned())));

    let logs = &task.log_config;
    let limits =
        LogLimits { files: logs.max_files().into(), file_bytes: u64::from(logs.max_file_size_mb()) << 20 };
    Ok(Program {
        command: environment.interpolate(&config.command),
        args: config.args.iter().map(|arg| environment.interpolate(arg)).collect(),
        work_dir: config.work_dir.map(|folder| environment.interpolate(&folder).into()),
        env,
        user,
        logs: (!logs.is_disabled()).then_some(limits),
        inheritance: inheritance(job, placement, alloc_dir),
        payload: payload(job, task)?,
    })
}

fn inheritance(job: &Job, placement: &Placement, alloc_dir: &Path) -> Option<Inheritance> {
    let from = alloc_dir.with_file_name(placement.inherits?.to_string());
    let names = job.group(&placement.group)?.tasks.iter().map(|task| &task.name);
    Some(Inheritance { from, tasks: names.filter(|name| is_task_name(name)).cloned().collect() })
}

/// A dispatch with no payload leaves no file.
fn payload(job: &Job, task: &Task) -> Result<Option<Payload>, Refusal> {
    let origin = job.origin.as_ref().filter(|origin| !origin.payload.is_empty());
    let Some((origin, wanted)) = origin.zip(task.dispatch_payload.as_ref()) else { return Ok(None) };
    let mut folders: Vec<_> = wanted.path().into_iter().flatten().map(str::to_owned).collect();
    let outside = || Refusal::lasting(format!("the payload's file {:?} is not inside local/", wanted.file));
    let file = folders.pop().ok_or_else(outside)?;
    Ok(Some(Payload { folders, file, bytes: origin.payload.clone() }))
}

fn base_environment(is_agents_user: bool) -> BTreeMap<String, String> {
    let names = INHERITED.into_iter().chain(PERSONAL.into_iter().filter(|_| is_agents_user));
    let inherited = names.filter_map(|name| Some((name.to_owned(), env::var(name).ok()?)));
    [("PATH".to_owned(), USUAL_PATH.to_owned())].into_iter().chain(inherited).collect()
}
