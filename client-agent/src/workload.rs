//! One task of one allocation, with all that this node brings to it.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use drover_jobspec::{
    Driver, Job, Labels, Task, TaskGroup,
    driver::DockerConfig,
    runtime::{AllocId, Environment, Fingerprint, Folders, NodeId, Placement},
};

use crate::{
    Config,
    docker::Docker,
    host::layout::{Layout, SECRETS, SHARED, is_task_name},
    network::{self, nameserver::Nameservers},
    reconciler::{Refusal, Subject},
    supervisor::{Furnishing, Inheritance, LogLimits, Payload, workspace::LOCAL},
};

/// What doesn't change while an agent runs.
pub(crate) struct Node {
    pub id: NodeId,
    pub config: Config,
    pub layout: Layout,
    pub docker: Option<Docker>,
    pub networks: network::Turns,
    pub nameservers: Nameservers,
}

impl Node {
    pub(crate) fn new(id: NodeId, config: Config, layout: Layout) -> Self {
        let docker = config.docker.as_ref().map(|it| Docker::new(it.socket.clone()));
        Self {
            id,
            config,
            layout,
            docker,
            networks: network::Turns::default(),
            nameservers: Nameservers::default(),
        }
    }

    /// The allocations with a link, rules or a holder's image. What can't be asked counts as having none.
    pub(crate) async fn networked(&self) -> BTreeSet<AllocId> {
        let mut ids: BTreeSet<_> =
            network::survey(&self.layout).await.into_iter().flatten().map(|(id, _)| id).collect();
        if let Some(docker) = &self.docker {
            ids.extend(docker.holder_images(&self.layout.owner).await.unwrap_or_default());
        }
        ids
    }
}

#[derive(Clone)]
pub(crate) struct Workload {
    pub node: Arc<Node>,
    pub host: Arc<Fingerprint>,
    pub job: Arc<Job>,
    pub placement: Placement,
    pub driver: Driver,
    /// The positions of its group in the job, and of its task in that.
    position: (usize, usize),
}

impl Workload {
    pub(crate) fn new(
        node: Arc<Node>,
        host: Arc<Fingerprint>,
        Subject { mut placement, job }: Subject,
        name: &str,
    ) -> Result<Self, Refusal> {
        let find = || {
            let (g, group) = job.task_groups.iter().enumerate().find(|(_, it)| it.name == placement.group)?;
            let (t, task) =
                group.tasks.iter().enumerate().find(|(_, it)| it.name == name && is_task_name(name))?;
            Some(((g, t), task))
        };
        let (position, task) =
            find().ok_or_else(|| Refusal::lasting(format!("the job has no task {name:?}")))?;
        let driver = Driver::of(task).filter(|_| host.drivers.contains(&task.driver));
        // A proxy's program is ours, and not the job's.
        let driver = if task.is_proxy() { Some(Driver::RawExec) } else { driver }.ok_or_else(|| {
            Refusal::lasting(format!("the {:?} driver is not enabled on this node", task.driver))
        })?;
        let mapped = DockerConfig::port_map_of(task).unwrap_or_default();
        placement.ports.iter_mut().for_each(|port| port.to = mapped.get(&port.label).copied().or(port.to));
        Ok(Self { node, host, job, placement, driver, position })
    }

    pub(crate) fn id(&self) -> AllocId {
        self.placement.id
    }

    pub(crate) fn group(&self) -> &TaskGroup {
        &self.job.task_groups[self.position.0]
    }

    pub(crate) fn task(&self) -> &Task {
        &self.group().tasks[self.position.1]
    }

    pub(crate) fn alloc_dir(&self) -> PathBuf {
        self.node.layout.alloc_dir(self.id())
    }

    pub(crate) fn task_dir(&self) -> PathBuf {
        self.alloc_dir().join(&self.task().name)
    }

    /// A file that the agent keeps about this task.
    pub(crate) fn private_file(&self, kind: &str) -> PathBuf {
        self.node.layout.private_dir(self.id()).join(format!("{}.{kind}", self.task().name))
    }

    /// Its variables as it sees them, with `rendered` from its templates.
    pub(crate) fn environment(&self, rendered: &Labels) -> Environment {
        let mut environment = match self.driver {
            Driver::RawExec => self.host_environment(),
            Driver::Exec | Driver::Docker => {
                self.with_folders([SHARED, LOCAL, SECRETS].map(|it| format!("/{it}")))
            }
        };
        environment.extend(rendered.clone());
        environment
    }

    /// Its variables, with the folders where they are on the host.
    fn host_environment(&self) -> Environment {
        let folders =
            [self.alloc_dir().join(SHARED), self.task_dir().join(LOCAL), self.task_dir().join(SECRETS)];
        self.with_folders(folders.map(|path| path.to_string_lossy().into_owned()))
    }

    fn with_folders(&self, [alloc, task, secrets]: [String; 3]) -> Environment {
        let folders = Folders { alloc, task, secrets };
        let mut environment = Environment::with_folders(
            &self.job,
            &self.placement,
            Some(self.task()),
            self.node.id,
            &self.host,
            &folders,
        );
        if let Some(address) =
            self.group().bridge().and_then(|_| network::address_of(&self.node.layout, self.id()))
        {
            environment.set_own_address(&self.placement, address.into());
        }
        environment
    }

    /// The user of this host that it runs as, if that is not the agent's.
    pub(crate) fn user(&self, environment: &Environment) -> Option<String> {
        let named = Some(environment.interpolate(&self.task().user)).filter(|user| !user.is_empty());
        match self.driver {
            Driver::RawExec => named,
            Driver::Exec => named.or_else(|| Some("nobody".to_owned())),
            Driver::Docker => None,
        }
    }

    pub(crate) fn logs(&self) -> Option<LogLimits> {
        let logs = &self.task().log_config;
        let limits = LogLimits {
            files: logs.max_files().into(),
            file_bytes: u64::from(logs.max_file_size_mb()) << 20,
        };
        (!logs.is_disabled()).then_some(limits)
    }

    pub(crate) fn furnishing(&self) -> Result<Furnishing, Refusal> {
        let names =
            || self.group().tasks.iter().map(|task| task.name.clone()).filter(|name| is_task_name(name));
        let inherit = |from| Inheritance { from: self.node.layout.alloc_dir(from), tasks: names().collect() };
        Ok(Furnishing {
            inheritance: self.placement.inherits.map(inherit),
            payload: self.payload()?,
            secrets_mb: u32::try_from(self.task().resources.secrets_mb).unwrap_or(0).max(1),
            is_for_container: self.driver == Driver::Docker,
        })
    }

    /// A dispatch with no payload leaves no file.
    fn payload(&self) -> Result<Option<Payload>, Refusal> {
        let origin = self.job.origin.as_ref().filter(|origin| !origin.payload.is_empty());
        let Some((origin, wanted)) = origin.zip(self.task().dispatch_payload.as_ref()) else {
            return Ok(None);
        };
        let mut folders: Vec<_> = wanted.path().into_iter().flatten().map(str::to_owned).collect();
        let outside =
            || Refusal::lasting(format!("the payload's file {:?} is not inside local/", wanted.file));
        let file = folders.pop().ok_or_else(outside)?;
        Ok(Some(Payload { folders, file, bytes: origin.payload.clone() }))
    }

    /// The steps from the allocation's folder to a path that the job wrote, which starts at the task's.
    pub(crate) fn steps_to(&self, written: &str) -> Result<Vec<String>, Refusal> {
        let path = self.host_environment().interpolate(written);
        let steps = steps_within(&self.alloc_dir(), &self.task().name, &path);
        steps.ok_or_else(|| Refusal::lasting(format!("{written:?} leads out of the allocation's folder")))
    }
}

/// Takes a path as the host or an isolated task would write it, or relative to the task's folder.
pub(crate) fn steps_within(alloc_dir: &std::path::Path, task: &str, path: &str) -> Option<Vec<String>> {
    let shared = Some(path).filter(|path| path.starts_with("/alloc/") || *path == "/alloc");
    match path.strip_prefix(&*alloc_dir.to_string_lossy()).or(shared) {
        Some(rest) => steps(rest),
        None => steps(&format!("{task}/{path}")),
    }
}

/// `None` if `path` leads above where it starts.
pub(crate) fn steps(path: &str) -> Option<Vec<String>> {
    let mut steps = Vec::new();
    for step in path.split('/') {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()?),
            step => steps.push(step.to_owned()),
        }
    }
    Some(steps)
}
