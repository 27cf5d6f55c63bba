//! The runtime variables of an allocation: what `${...}` stands for, and what a process is given.

use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
};

use super::{Fingerprint, Location, NodeId, Placement};
use crate::{Job, Labels, Service, Task, TaskGroup, Upstream};

/// How much one text may grow. Linux takes no argument or variable longer than this.
const MAX_GROWTH_BYTES: usize = 128 << 10;
/// How much all of `meta` and `env` may grow. Linux takes no environment this large.
const MAX_TOTAL_GROWTH_BYTES: usize = 8 << 20;

/// An allocation's folders, as its task sees them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folders {
    pub alloc: String,
    pub task: String,
    pub secrets: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Environment {
    variables: Labels,
    /// `node.*`, `attr.*` and `meta.*`, which can be interpolated but are not given to a process.
    facts: Labels,
}

impl Environment {
    /// For a task, or with `None` for the group. The folder variables are left as they are written.
    pub fn new(
        job: &Job,
        placement: &Placement,
        task: Option<&Task>,
        node: NodeId,
        host: &Fingerprint,
    ) -> Self {
        Self::of_node(job, node, host).with_allocation(job, placement, task)
    }

    /// As [`Environment::new`], with `NOMAD_ALLOC_DIR`, `NOMAD_TASK_DIR` and `NOMAD_SECRETS_DIR`.
    pub fn with_folders(
        job: &Job,
        placement: &Placement,
        task: Option<&Task>,
        node: NodeId,
        host: &Fingerprint,
        folders: &Folders,
    ) -> Self {
        let mut environment = Self::of_node(job, node, host);
        environment.set("NOMAD_ALLOC_DIR", &folders.alloc);
        environment.set("NOMAD_TASK_DIR", &folders.task);
        environment.set("NOMAD_SECRETS_DIR", &folders.secrets);
        environment.with_allocation(job, placement, task)
    }

    /// The `NOMAD_*` variables and the task's `env`, interpolated.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The variables, and the node's facts that can be interpolated too.
    pub fn everything(&self) -> Labels {
        self.facts.clone().into_iter().chain(self.variables.clone()).collect()
    }

    /// Adds variables that win over the job's own, as those from a template do.
    pub fn extend(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        self.variables.extend(variables);
    }

    /// Says where each port is within the allocation's own network.
    pub fn set_own_address(&mut self, placement: &Placement, address: IpAddr) {
        for port in &placement.ports {
            let (label, inner) = (&port.label, port.to.unwrap_or(port.value));
            self.set(&format!("NOMAD_ALLOC_IP_{label}"), address);
            self.set(&format!("NOMAD_ALLOC_ADDR_{label}"), SocketAddr::new(address, inner));
        }
    }

    /// Replaces each `${name}` that is known. Any other stays, since it may be meant for a shell.
    pub fn interpolate(&self, text: &str) -> String {
        substitute(text, &mut { MAX_GROWTH_BYTES }, |name| self.get(name))
    }

    /// As [`Self::interpolate`], for many texts that share one `allowance` of bytes to grow by.
    pub fn interpolate_within(&self, text: &str, allowance: &mut usize) -> String {
        substitute(text, allowance, |name| self.get(name).filter(|value| value.len() <= MAX_GROWTH_BYTES))
    }

    /// A service's name may also use `${JOB}`, `${TASKGROUP}`, `${TASK}` and `${BASE}`.
    pub fn service_name(&self, service: &Service) -> String {
        let parts = ["NOMAD_JOB_NAME", "NOMAD_GROUP_NAME", "NOMAD_TASK_NAME"].map(|name| self.get(name));
        let [job, group, task] = parts;
        // Nomad puts this word where a group's service has no task.
        let task = task.or(Some("group"));
        let base = [job, group, task].map(Option::unwrap_or_default).join("-");
        substitute(&service.name, &mut { MAX_GROWTH_BYTES }, |name| match name {
            "JOB" => job,
            "TASKGROUP" => group,
            "TASK" => task,
            "BASE" => Some(&base),
            name => self.get(name),
        })
    }

    fn get(&self, name: &str) -> Option<&str> {
        let name = name.trim();
        let name = name.strip_prefix("env[\"").and_then(|name| name.strip_suffix("\"]")).unwrap_or(name);
        self.facts.get(name).or_else(|| self.variables.get(&clean(name))).map(String::as_str)
    }

    fn set(&mut self, name: &str, value: impl ToString) {
        self.variables.insert(clean(name), value.to_string());
    }

    fn of_node(job: &Job, node: NodeId, host: &Fingerprint) -> Self {
        let facts = host.facts(node).chain([("node.region".to_owned(), job.region.clone())]);
        let mut environment = Self { variables: Labels::new(), facts: facts.collect() };
        environment.set("NOMAD_DC", &host.datacenter);
        environment
    }

    fn with_allocation(mut self, job: &Job, placement: &Placement, task: Option<&Task>) -> Self {
        self.set("NOMAD_REGION", &job.region);
        self.set("NOMAD_NAMESPACE", &job.namespace);
        self.set("NOMAD_JOB_ID", &job.id);
        self.set("NOMAD_JOB_NAME", &job.name);
        if let Some(origin) = &job.origin {
            self.set("NOMAD_JOB_PARENT_ID", &origin.parent);
        }
        self.set("NOMAD_GROUP_NAME", &placement.group);
        self.set("NOMAD_ALLOC_ID", placement.id);
        self.set("NOMAD_SHORT_ALLOC_ID", placement.id.short());
        self.set("NOMAD_ALLOC_NAME", format_args!("{}.{}[{}]", job.id, placement.group, placement.slot));
        self.set("NOMAD_ALLOC_INDEX", placement.slot);
        self.set_ports(placement);
        if let Some(task) = task {
            self.set("NOMAD_TASK_NAME", &task.name);
            self.set("NOMAD_CPU_LIMIT", task.resources.cpu);
            self.set("NOMAD_MEMORY_LIMIT", task.resources.memory_mb);
            if task.resources.memory_max_mb > 0 {
                self.set("NOMAD_MEMORY_MAX_LIMIT", task.resources.memory_max_mb);
            }
        }

        let mut allowance = MAX_TOTAL_GROWTH_BYTES;
        let levels = [
            Some(&job.meta),
            job.group(&placement.group).map(|group| &group.meta),
            task.map(|task| &task.meta),
        ];
        let meta: BTreeMap<_, _> = levels.into_iter().flatten().flatten().collect();
        for (name, value) in self.interpolate_all(meta, &mut allowance) {
            self.set(&format!("NOMAD_META_{}", name.to_uppercase()), &value);
            self.set(&format!("NOMAD_META_{name}"), value);
        }
        for upstream in job.group(&placement.group).into_iter().flat_map(TaskGroup::upstreams) {
            self.set_upstream(upstream);
        }
        if let Some(task) = task {
            self.set_env(&task.env, &mut allowance);
        }
        self
    }

    fn set_ports(&mut self, placement: &Placement) {
        for port in &placement.ports {
            let (label, address) = (&port.label, port.address.unwrap_or(placement.address));
            for prefix in ["NOMAD", "NOMAD_HOST"] {
                self.set(&format!("{prefix}_IP_{label}"), address);
                self.set(&format!("{prefix}_ADDR_{label}"), SocketAddr::new(address, port.value));
            }
            self.set(&format!("NOMAD_IPv{}_{label}", if address.is_ipv4() { 4 } else { 6 }), address);
            self.set(&format!("NOMAD_HOST_PORT_{label}"), port.value);
            self.set(&format!("NOMAD_PORT_{label}"), port.to.unwrap_or(port.value));
            self.set(&format!("NOMAD_ALLOC_PORT_{label}"), port.to.unwrap_or(port.value));
        }
    }

    fn set_upstream(&mut self, upstream: &Upstream) {
        let (name, host) =
            (self.interpolate(&upstream.destination_name), self.interpolate(upstream.bind_address()));
        self.set(&format!("NOMAD_UPSTREAM_IP_{name}"), &host);
        self.set(&format!("NOMAD_UPSTREAM_PORT_{name}"), upstream.local_bind_port);
        let port = upstream.local_bind_port.try_into().ok();
        self.set(&format!("NOMAD_UPSTREAM_ADDR_{name}"), Location { host, port });
    }

    /// One entry of `env` may use another, one level deep, but never itself.
    fn set_env(&mut self, env: &Labels, allowance: &mut usize) {
        let own: Labels = self.interpolate_all(env, allowance).into_iter().collect();
        for (name, value) in &own {
            let sibling = |other: &str| own.get(other).filter(|_| other != name).map(String::as_str);
            self.set(name, substitute(value, allowance, sibling));
        }
    }

    fn interpolate_all<'a>(
        &self,
        entries: impl IntoIterator<Item = (&'a String, &'a String)>,
        allowance: &mut usize,
    ) -> Vec<(String, String)> {
        let mut each = |text| substitute(text, allowance, |name| self.get(name));
        entries.into_iter().map(|(name, value)| (each(name), each(value))).collect()
    }
}

/// As Nomad does, so that the port `my-app` gives `NOMAD_PORT_my_app`.
fn clean(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_")
}

/// Values are never scanned again. Once `allowance` is spent, variables stay as they are written.
fn substitute<'a>(text: &str, allowance: &mut usize, value_of: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut pieces = text.split("${");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once('}').and_then(|(name, rest)| Some((value_of(name)?, rest)));
        match known.filter(|_| *allowance > 0) {
            Some((value, rest)) => {
                *allowance = allowance.saturating_sub(value.len());
                result.extend([value, rest]);
            }
            None => result.extend(["${", piece]),
        }
    }
    result
}
