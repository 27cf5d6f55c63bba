//! What this release does with every field of a job. `docs/job-files.md` is checked against it.
//!
//! When a feature lands, change its row to `Honoured`. A test then names the fields inside it that
//! need rows of their own.

use super::{
    Row, Section,
    Verdict::{self, Honoured, NotYet, Refused, Warned},
    When::{Calls, Is, Set},
};

const VAULT: Verdict = Refused("Vault", "have the task fetch its own secrets, or pass them in `env`");
const CSI: Verdict = Refused("CSI", "mount the storage on the node, and use its path");
const CONSUL_KV: Verdict =
    Refused("Consul KV", "put the values in the job, as HCL variables or with `file()`");
const CONSTRAINTS: Verdict = NotYet("constraints");
const AFFINITIES: Verdict = NotYet("affinities");
const SPREAD: Verdict = NotYet("spread");
const VOLUMES: Verdict = NotYet("volumes");
const IDENTITY: Verdict = NotYet("workload identity");
const CHECK_RESTART: Verdict = NotYet("check_restart");
const CONNECT: Verdict = NotYet("connect");
const ADDRESS_MODES: Verdict = NotYet("address modes other than host");
const CONSUL: Verdict = Warned("the consul block", "no effect, since Drover keeps its own catalogue");
const SCALING: Verdict = Warned("scaling policies", "stored, and nothing acts on them");

/// The one verdict that is about a combination of fields.
pub(super) const SHARED_PORT_LABEL: Verdict = Refused(
    "one port label in two tasks",
    "move the ports to the group's `network`, each with a label of its own",
);

#[rustfmt::skip]
pub(super) const TABLE: &[Section] = &[
    Section { block: "Job", rows: &[
        Row("id name namespace datacenters group meta update reschedule migrate", Set, Honoured),
        Row("type", Is(&["batch"]), NotYet("batch jobs")),
        Row("type", Is(&["system"]), NotYet("system jobs")),
        Row("type", Is(&["sysbatch"]), NotYet("sysbatch jobs")),
        Row("type", Set, Honoured),
        Row("node_pool", Is(&["default", "all"]), Honoured),
        Row("node_pool", Set, NotYet("node pools")),
        Row("constraint", Set, CONSTRAINTS),
        Row("affinity", Set, AFFINITIES),
        Row("spread", Set, SPREAD),
        Row("periodic", Set, NotYet("periodic jobs")),
        Row("parameterized", Set, NotYet("parameterized jobs")),
        Row("multiregion", Set, Refused("multiregion", "run the job once on each cluster")),
        Row("region", Set, Warned("region", "a cluster is one region, so this only sets NOMAD_REGION")),
        Row("priority", Set, Warned("priority", "no effect, since no job preempts another")),
        Row("all_at_once", Set, Warned("all_at_once", "no effect, so allocations are placed as they fit")),
        Row("ui", Set, Warned("the ui block", "stored, and nothing shows it")),
    ] },
    Section { block: "TaskGroup", rows: &[
        Row("name count task meta network service shutdown_delay ephemeral_disk", Set, Honoured),
        Row("update restart reschedule migrate", Set, Honoured),
        Row("constraint", Set, CONSTRAINTS),
        Row("affinity", Set, AFFINITIES),
        Row("spread", Set, SPREAD),
        Row("volume", Set, VOLUMES),
        Row("disconnect stop_after_client_disconnect max_client_disconnect prevent_reschedule_on_lost", Set, NotYet("disconnect")),
        Row("scaling", Set, SCALING),
        Row("consul", Set, CONSUL),
    ] },
    Section { block: "Task", rows: &[
        Row("name user config env meta resources service restart logs lifecycle leader", Set, Honoured),
        Row("kill_signal kill_timeout shutdown_delay", Set, Honoured),
        Row("driver", Is(&["raw_exec"]), Honoured),
        Row("driver", Is(&["docker"]), NotYet("the docker driver")),
        Row("driver", Is(&["exec"]), NotYet("the exec driver")),
        Row("driver", Set, Refused("other task drivers", "start the program, or its runtime, with `raw_exec`")),
        Row("constraint", Set, CONSTRAINTS),
        Row("affinity", Set, AFFINITIES),
        Row("artifact", Set, NotYet("artifacts")),
        Row("template", Set, NotYet("templates")),
        Row("secret", Set, NotYet("secret blocks")),
        Row("dispatch_payload", Set, NotYet("parameterized jobs")),
        Row("volume_mount", Set, VOLUMES),
        Row("identity", Set, Honoured),
        Row("kind", Set, CONNECT),
        Row("schedule", Set, NotYet("task schedules")),
        Row("vault", Set, VAULT),
        Row("csi_plugin", Set, CSI),
        Row("action", Set, Warned("actions", "stored, and nothing can run them")),
        Row("scaling", Set, SCALING),
        Row("consul", Set, CONSUL),
    ] },
    Section { block: "raw_exec", rows: &[
        Row("command args work_dir", Set, Honoured),
        Row("cgroup_v1_override cgroup_v2_override", Set, NotYet("cgroup overrides")),
        Row("oom_score_adj", Set, NotYet("oom_score_adj")),
    ] },
    Section { block: "Resources", rows: &[
        Row("cpu memory network", Set, Honoured),
        Row("disk", Set, Warned("a task's disk", "no effect, so set `size` in the group's `ephemeral_disk`")),
        Row("cores numa", Set, NotYet("reserved cores")),
        Row("device", Set, Refused("devices", "give such nodes a datacenter of their own, and open the device from the task")),
        Row("memory_max", Set, Warned("memory_max", "no effect, since raw_exec does not limit memory")),
        Row("secrets", Set, Warned("the size of the secrets folder", "no effect, since that folder has no limit")),
        Row("iops", Set, Warned("iops", "no effect, as in Nomad")),
    ] },
    Section { block: "Network", rows: &[
        Row("port reserved_ports", Set, Honoured),
        Row("mode", Is(&["host"]), Honoured),
        Row("mode", Is(&["bridge"]), NotYet("bridge networking")),
        Row("mode", Set, NotYet("CNI and isolated networks")),
        Row("cni", Set, NotYet("CNI and isolated networks")),
        Row("dns hostname", Set, NotYet("a group's own DNS settings and host name")),
        Row("mbits device cidr ip", Set, Warned("mbits and the network's device, cidr and ip", "no effect, as in Nomad")),
    ] },
    Section { block: "Port", rows: &[
        Row("label static to", Set, Honoured),
        Row("host_network", Is(&["default"]), Honoured),
        Row("host_network", Set, NotYet("host networks")),
        Row("ignore_collision", Set, NotYet("ignore_collision")),
    ] },
    Section { block: "Service", rows: &[
        Row("name port address tags canary_tags check on_update task", Set, Honoured),
        Row("provider", Is(&["consul"]), Warned("provider = \"consul\"", "the service is listed by Drover's /v1/service, and not by Consul")),
        Row("provider", Set, Honoured),
        Row("address_mode", Is(&["host"]), Honoured),
        Row("address_mode", Set, ADDRESS_MODES),
        Row("check_restart", Set, CHECK_RESTART),
        Row("connect kind", Set, CONNECT),
        Row("identity", Set, IDENTITY),
        Row("meta canary_meta tagged_addresses weights enable_tag_override cluster", Set, Warned("a service's Consul settings", "stored, and Drover's catalogue does not list them")),
    ] },
    Section { block: "Check", rows: &[
        Row("name port interval timeout on_update method path header body task", Set, Honoured),
        Row("type", Is(&["grpc"]), NotYet("grpc checks")),
        Row("type", Is(&["script"]), NotYet("script checks")),
        Row("type", Set, Honoured),
        Row("protocol", Is(&["https"]), NotYet("https checks")),
        Row("protocol", Set, Honoured),
        Row("address_mode", Is(&["host"]), Honoured),
        Row("address_mode", Set, ADDRESS_MODES),
        Row("check_restart", Set, CHECK_RESTART),
        Row("expose", Set, CONNECT),
        Row("command args grpc_service grpc_use_tls tls_server_name tls_skip_verify", Set, Warned("settings of script, grpc and https checks", "no effect on an http or tcp check")),
        Row("initial_status success_before_passing failures_before_critical failures_before_warning notes advertise", Set, Warned("a check's Consul settings", "no effect, so a check's state is that of its last result")),
    ] },
    Section { block: "UpdateStrategy", rows: &[
        Row("max_parallel health_check min_healthy_time healthy_deadline progress_deadline", Set, Honoured),
        Row("canary auto_promote auto_revert stagger", Set, Honoured),
    ] },
    Section { block: "RestartPolicy", rows: &[
        Row("attempts interval delay mode render_templates", Set, Honoured),
    ] },
    Section { block: "ReschedulePolicy", rows: &[
        Row("attempts interval delay delay_function max_delay unlimited", Set, Honoured),
    ] },
    Section { block: "MigrateStrategy", rows: &[
        Row("max_parallel health_check min_healthy_time healthy_deadline", Set, Warned("the migrate block", "no effect, since this release does not drain nodes")),
    ] },
    Section { block: "EphemeralDisk", rows: &[
        Row("size", Set, Honoured),
        Row("sticky migrate", Set, NotYet("sticky disks")),
    ] },
    Section { block: "Lifecycle", rows: &[
        Row("hook sidecar", Set, Honoured),
    ] },
    Section { block: "LogConfig", rows: &[
        Row("max_files max_file_size disabled enabled", Set, Honoured),
    ] },
    Section { block: "Identity", rows: &[
        Row("name", Is(&["default"]), Honoured),
        Row("name", Set, IDENTITY),
        Row("aud ttl service_name change_mode change_signal", Set, Warned("the default identity", "no effect, since no token reaches the task")),
        Row("env file filepath", Set, IDENTITY),
    ] },
    Section { block: "Volume", rows: &[
        Row("type", Is(&["csi"]), CSI),
    ] },
    Section { block: "Template", rows: &[
        Row("data", Calls(&["secret", "secrets", "pkiCert"]), VAULT),
        Row("data", Calls(&["key", "keyExists", "keyOrDefault", "ls", "safeLs", "tree", "safeTree"]), CONSUL_KV),
    ] },
];
