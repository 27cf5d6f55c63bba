//! The `service` block and its checks.

use std::collections::BTreeMap;

use super::{Connect, GoDuration, Identity, Labels, Task, TaskGroup};
use crate::runtime::{CheckKey, TaskPhase, TaskStatus};

choices! {
    pub enum Provider {
        Consul = "consul",
        Nomad = "nomad",
    }

    pub enum CheckType {
        Http = "http",
        Tcp = "tcp",
        Grpc = "grpc",
        Script = "script",
    }

    /// Which of an allocation's addresses a service or a check means.
    pub enum AddressMode {
        Auto = "auto",
        Host = "host",
        /// A container's own.
        Driver = "driver",
        /// That of the allocation's network.
        Alloc = "alloc",
        AllocIpv6 = "alloc_ipv6",
    }

    /// Whether a deployment waits for a check to pass.
    pub enum OnUpdate {
        RequireHealthy = "require_healthy",
        IgnoreWarnings = "ignore_warnings",
        Ignore = "ignore",
    }
}

blocks! {
    pub struct Service {
        name: String as "Name";
        provider: Provider as "Provider" = Provider::Consul;
        cluster: String as "Cluster" = "default".into();
        kind: String as "Kind";
        tags: Vec<String> as "Tags";
        canary_tags: Vec<String> as "CanaryTags";
        enable_tag_override: bool as "EnableTagOverride";
        /// A port's label, or a number when `address` is set. Empty for no port.
        port_label: String as "PortLabel" in "port";
        address_mode: AddressMode as "AddressMode" = AddressMode::Auto;
        /// Empty for the node's address.
        address: String as "Address";
        tagged_addresses: Labels as "TaggedAddresses";
        checks: Vec<Check> as "Checks" in "check";
        check_restart: Option<Box<CheckRestart>> as "CheckRestart";
        connect: Option<Box<Connect>> as "Connect";
        meta: Labels as "Meta";
        canary_meta: Labels as "CanaryMeta";
        task_name: String as "TaskName" in "task";
        /// What the checks inherited.
        on_update: OnUpdate as "OnUpdate" = OnUpdate::RequireHealthy;
        identity: Option<Box<Identity>> as "Identity";
        weights: Option<Box<Weights>> as "Weights";
    }

    pub struct Check {
        /// May be empty.
        name: String as "Name";
        check_type: CheckType as "Type" in "type";
        /// Empty for the service's port.
        port_label: String as "PortLabel" in "port";
        /// Empty for the host.
        address_mode: AddressMode as "AddressMode";
        advertise: String as "Advertise";
        interval: GoDuration as "Interval";
        timeout: GoDuration as "Timeout";
        on_update: OnUpdate as "OnUpdate" = OnUpdate::RequireHealthy;
        protocol: String as "Protocol";
        /// Empty for `GET`.
        method: String as "Method";
        path: String as "Path";
        header: BTreeMap<String, Vec<String>> as "Header";
        body: String as "Body";
        tls_server_name: String as "TLSServerName";
        tls_skip_verify: bool as "TLSSkipVerify";
        grpc_service: String as "GRPCService";
        grpc_use_tls: bool as "GRPCUseTLS";
        command: String as "Command";
        args: Vec<String> as "Args";
        task_name: String as "TaskName" in "task";
        expose: bool as "Expose";
        initial_status: String as "InitialStatus";
        notes: String as "Notes";
        check_restart: Option<Box<CheckRestart>> as "CheckRestart";
        success_before_passing: i64 as "SuccessBeforePassing";
        failures_before_critical: i64 as "FailuresBeforeCritical";
        failures_before_warning: i64 as "FailuresBeforeWarning";
    }

    pub struct CheckRestart {
        limit: i64 as "Limit";
        grace: Option<GoDuration> as "Grace";
        ignore_warnings: bool as "IgnoreWarnings";
    }

    pub struct Weights {
        passing: i64 as "Passing" = 1;
        warning: i64 as "Warning" = 1;
    }
}

impl Service {
    /// One key for each of `checks`, in their order. `task` is the name of the service's owner.
    ///
    /// Checks may have no name or share one, and so may services on different ports, so a key also
    /// holds the check's position and the service's port.
    pub fn check_keys(&self, task: Option<&str>) -> impl Iterator<Item = CheckKey> {
        self.checks.iter().zip(1_usize..).map(move |(check, position)| {
            let name = if check.name.is_empty() { check.check_type.as_str() } else { &check.name };
            let check = match self.port_label.as_str() {
                "" => format!("{name} (check {position})"),
                port => format!("{name} (check {position} of port {port})"),
            };
            CheckKey { task: task.map(str::to_owned), service: self.name.clone(), check }
        })
    }

    /// Whether the tasks behind it run, and none is about to be signalled.
    pub fn is_backed<'a>(
        &self,
        owner: Option<&Task>,
        group: &TaskGroup,
        status: impl Fn(&str) -> Option<&'a TaskStatus>,
    ) -> bool {
        let runs = |task: &Task| status(&task.name).is_some_and(|it| it.phase == TaskPhase::Running);
        let stays = |task: &Task| status(&task.name).is_none_or(|it| it.withdrawn.is_none());
        let mut main = group.tasks.iter().filter(|task| task.hook().is_none());
        match owner.or(self.named_task(group)) {
            Some(task) => runs(task) && stays(task),
            None => main.clone().any(runs) && main.all(stays),
        }
    }

    /// The task that a group's service says is behind it, unless that is meant to finish.
    pub(super) fn named_task<'a>(&self, group: &'a TaskGroup) -> Option<&'a Task> {
        group.task(&self.task_name).filter(|task| task.hook().is_none() || task.is_sidecar())
    }
}
