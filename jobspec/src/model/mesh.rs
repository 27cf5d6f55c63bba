//! What a `sidecar_service` adds to its group: one port, and one task that serves all its services.

use super::{
    GoDuration, Hook, Job, Lifecycle, LogConfig, PortRequest, RestartMode, RestartPolicy, Service,
    SidecarService, Task, TaskGroup, Upstream,
};

/// The name of the task and of the port.
pub const PROXY: &str = "connect-proxy";

/// The name by which a certificate vouches for a service. `None` if no certificate could hold it.
pub fn mesh_name(service: &str) -> Option<String> {
    let is_plain = service.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let fits = (1..=63).contains(&service.len()) && !service.starts_with('-') && !service.ends_with('-');
    (is_plain && fits).then(|| format!("{}.service.drover", service.to_ascii_lowercase()))
}

impl Service {
    pub fn sidecar(&self) -> Option<&SidecarService> {
        self.connect.as_ref()?.sidecar_service.as_ref()
    }
}

impl TaskGroup {
    pub fn has_proxy(&self) -> bool {
        self.services.iter().any(|service| service.sidecar().is_some())
    }

    pub fn upstreams(&self) -> impl Iterator<Item = &Upstream> {
        self.services.iter().filter_map(|it| it.sidecar()?.proxy.as_ref()).flat_map(|proxy| &proxy.upstreams)
    }

    /// The tasks that an agent runs for it.
    pub fn task_names(&self) -> impl Iterator<Item = &str> {
        let written = self.tasks.iter().filter(|task| !task.is_proxy()).map(|task| task.name.as_str());
        written.chain(self.has_proxy().then_some(PROXY))
    }

    pub(super) fn proxy_port(&self) -> Option<PortRequest<'_>> {
        self.has_proxy().then_some(PortRequest { label: PROXY, value: None, to: None, host_network: None })
    }
}

impl Task {
    pub fn is_proxy(&self) -> bool {
        self.kind == PROXY
    }
}

impl Job {
    /// The job as an agent runs it. The servers keep it as it was written.
    #[must_use]
    pub fn with_proxies(mut self) -> Self {
        let groups = self.task_groups.iter_mut();
        groups.filter(|it| it.has_proxy() && it.task(PROXY).is_none()).for_each(|it| it.tasks.push(proxy()));
        self
    }
}

/// It starts first and stops last, and is restarted for as long as its allocation lives.
fn proxy() -> Task {
    Task {
        name: PROXY.into(),
        kind: PROXY.into(),
        lifecycle: Some(Lifecycle { hook: Hook::Prestart, sidecar: true }),
        restart_policy: RestartPolicy {
            attempts: 10,
            interval: GoDuration::from_secs(10),
            delay: GoDuration::from_secs(1),
            mode: RestartMode::Delay,
            ..RestartPolicy::default()
        },
        log_config: LogConfig { max_files: 2, max_file_size_mb: 1, ..LogConfig::default() },
        ..Task::default()
    }
}

impl Upstream {
    pub fn bind_address(&self) -> &str {
        if self.local_bind_address.is_empty() { "127.0.0.1" } else { &self.local_bind_address }
    }
}
