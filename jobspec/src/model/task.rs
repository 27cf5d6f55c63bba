//! The `task` block: one process.

use super::{
    Affinity, Artifact, Constraint, Consul, CsiPlugin, DispatchPayload, FreeForm, GoDuration, Identity,
    Labels, Network, RestartPolicy, ScalingPolicy, Secret, Service, Template, Vault, VolumeMount, unsigned,
};
use crate::runtime::Room;

choices! {
    /// When a task runs, relative to the group's main tasks.
    pub enum Hook {
        Prestart = "prestart",
        Poststart = "poststart",
        Poststop = "poststop",
    }
}

blocks! {
    pub struct Task {
        name: String as "Name" in label;
        driver: String as "Driver";
        user: String as "User";
        /// `None` for a main task.
        lifecycle: Option<Lifecycle> as "Lifecycle";
        config: FreeForm as "Config";
        constraints: Vec<Constraint> as "Constraints" in "constraint";
        affinities: Vec<Affinity> as "Affinities" in "affinity";
        env: Labels as "Env";
        services: Vec<Service> as "Services" in "service";
        resources: Resources as "Resources";
        restart_policy: RestartPolicy as "RestartPolicy" in "restart";
        meta: Labels as "Meta";
        kill_timeout: GoDuration as "KillTimeout" = GoDuration::from_secs(5);
        /// Empty for the driver's own choice.
        kill_signal: String as "KillSignal";
        log_config: LogConfig as "LogConfig" in "logs";
        artifacts: Vec<Artifact> as "Artifacts" in "artifact";
        templates: Vec<Template> as "Templates" in "template";
        secrets: Vec<Secret> as "Secrets" in "secret";
        vault: Option<Box<Vault>> as "Vault";
        consul: Option<Box<Consul>> as "Consul";
        dispatch_payload: Option<Box<DispatchPayload>> as "DispatchPayload";
        volume_mounts: Vec<VolumeMount> as "VolumeMounts" in "volume_mount";
        csi_plugin_config: Option<Box<CsiPlugin>> as "CSIPluginConfig" in "csi_plugin";
        leader: bool as "Leader";
        shutdown_delay: GoDuration as "ShutdownDelay";
        kind: String as "Kind";
        scaling_policies: Vec<ScalingPolicy> as "ScalingPolicies" in "scaling";
        /// The `identity` block that has no name.
        identity: Option<Box<Identity>> as "Identity" in derived;
        identities: Vec<Identity> as "Identities" in "identity";
        actions: Vec<Action> as "Actions" in "action";
        schedule: Option<Box<Schedule>> as "Schedule";
    }

    pub struct Lifecycle {
        hook: Hook as "Hook";
        sidecar: bool as "Sidecar";
    }

    pub struct Resources {
        cpu: i64 as "CPU" = 100;
        cores: i64 as "Cores";
        memory_mb: i64 as "MemoryMB" in "memory" = 300;
        memory_max_mb: i64 as "MemoryMaxMB" in "memory_max";
        disk_mb: i64 as "DiskMB" in "disk";
        secrets_mb: i64 as "SecretsMB" in "secrets";
        iops: i64 as "IOPS";
        networks: Vec<Network> as "Networks" in "network";
        devices: Vec<Device> as "Devices" in "device";
        numa: Option<Box<Numa>> as "NUMA";
    }

    pub struct Device {
        name: String as "Name" in label;
        count: i64 as "Count" = 1;
        constraints: Vec<Constraint> as "Constraints" in "constraint";
        affinities: Vec<Affinity> as "Affinities" in "affinity";
    }

    pub struct Numa {
        affinity: String as "Affinity" = "none".into();
        devices: Vec<String> as "Devices";
    }

    pub struct LogConfig {
        max_files: i64 as "MaxFiles" = 10;
        max_file_size_mb: i64 as "MaxFileSizeMB" in "max_file_size" = 10;
        /// The old spelling of `disabled`, inverted. Ask [`LogConfig::is_disabled`].
        enabled: Option<bool> as "Enabled";
        disabled: bool as "Disabled";
    }

    pub struct Action {
        name: String as "Name" in label;
        command: String as "Command";
        args: Vec<String> as "Args";
    }

    pub struct Schedule {
        cron: Option<ScheduleCron> as "Cron";
    }

    pub struct ScheduleCron {
        start: String as "Start";
        end: String as "End";
        timezone: String as "Timezone";
    }
}

impl Task {
    /// `None` for a main task.
    pub fn hook(&self) -> Option<&Hook> {
        self.lifecycle.as_ref().map(|lifecycle| &lifecycle.hook)
    }

    pub fn is_sidecar(&self) -> bool {
        self.lifecycle.as_ref().is_some_and(|lifecycle| lifecycle.sidecar)
    }

    pub(super) fn runs_before_main(&self) -> bool {
        self.hook() == Some(&Hook::Prestart)
    }

    pub(super) fn runs_after_main(&self) -> bool {
        self.hook() == Some(&Hook::Poststop)
    }

    pub(super) fn runs_with_main(&self) -> bool {
        if self.runs_before_main() { self.is_sidecar() } else { !self.runs_after_main() }
    }

    pub(super) fn room(&self) -> Room {
        Room {
            cpu_mhz: self.resources.cpu().into(),
            memory_mb: self.resources.memory_mb().into(),
            disk_mb: 0,
        }
    }
}

impl Resources {
    pub fn cpu(&self) -> u32 {
        unsigned(self.cpu)
    }

    pub fn memory_mb(&self) -> u32 {
        unsigned(self.memory_mb)
    }
}

impl LogConfig {
    pub fn max_files(&self) -> u32 {
        unsigned(self.max_files)
    }

    pub fn max_file_size_mb(&self) -> u32 {
        unsigned(self.max_file_size_mb)
    }

    pub fn is_disabled(&self) -> bool {
        self.disabled || self.enabled == Some(false)
    }
}
