//! Answers what a task's templates ask, as far as the task may know.

use std::collections::BTreeSet;

use drover_jobspec::runtime::{Endpoint, Finding, Index, Query};

use crate::{Allocation, Instance, Listing, ServiceName, State, VariableName};

/// One task of one allocation.
pub struct Asker {
    namespace: String,
    /// The paths of the variables that it may read.
    paths: Vec<String>,
}

impl State {
    /// `None` if the allocation has ended, or has no such task.
    pub fn asker(&self, allocation: &Allocation, task: &str) -> Option<Asker> {
        let (job, group) = self.group_spec(allocation).filter(|_| !allocation.has_ended())?;
        group.task(task)?;
        // A child reads its parent's variables.
        let record = self.job(allocation.spec.job)?;
        let owner = std::iter::successors(Some(record), |job| self.job(job.parent?)).last()?;
        let steps = ["nomad/jobs", &owner.name.id, &group.name, task];
        Some(Asker {
            namespace: job.namespace.clone(),
            paths: (1..=steps.len()).map(|n| steps[..n].join("/")).collect(),
        })
    }

    /// No earlier than the last change to what `query` finds.
    pub fn index_of(&self, asker: &Asker, query: &Query) -> Index {
        let tables = self.tables();
        match query {
            Query::Variable(path) => {
                self.variable(&asker.variable(path)).map_or(tables.variables, |it| it.modified.index)
            }
            Query::Variables(_) => tables.variables,
            Query::Service(name) => self.service(&asker.service(name)).map_or(tables.unlisted, |it| it.index),
            Query::Services => tables.services,
        }
    }

    pub fn look_up(&self, asker: &Asker, query: &Query) -> Finding {
        let variable = |path| self.variable(&asker.variable(path));
        match query {
            Query::Variable(path) if !asker.paths.contains(path) => Finding::Forbidden(asker.paths.clone()),
            Query::Variable(path) => Finding::Variable(variable(path).map(|it| it.items.clone())),
            Query::Variables(prefix) => {
                let found =
                    asker.paths.iter().filter(|path| path.starts_with(prefix) && variable(path).is_some());
                Finding::Variables(found.cloned().collect())
            }
            Query::Service(name) => {
                let instances = self.service(&asker.service(name)).into_iter().flat_map(Listing::instances);
                Finding::Service(instances.filter_map(|instance| self.endpoint(instance)).collect())
            }
            Query::Services => {
                let tags = |listing: &Listing| {
                    Vec::from_iter(
                        listing.instances().flat_map(|it| it.tags.clone()).collect::<BTreeSet<_>>(),
                    )
                };
                let own = self.services().filter(|(name, _)| name.namespace == asker.namespace);
                Finding::Services(own.map(|(name, listing)| (name.name.clone(), tags(listing))).collect())
            }
        }
    }

    /// Nomad's id for an instance.
    pub fn instance_id(&self, instance: &Instance) -> Option<String> {
        let Instance { allocation, task, service, port_label, .. } = instance;
        let group = &self.allocation(*allocation)?.placement.group;
        let owner = task.clone().unwrap_or_else(|| format!("group-{group}"));
        Some(format!("_nomad-task-{allocation}-{owner}-{}-{port_label}", service.name))
    }

    fn endpoint(&self, instance: &Instance) -> Option<Endpoint> {
        let host = &self.node(instance.node)?.fingerprint;
        Some(Endpoint {
            id: self.instance_id(instance)?,
            allocation: instance.allocation.to_string(),
            job: self.job(self.allocation(instance.allocation)?.spec.job)?.name.id.clone(),
            node: instance.node.to_string(),
            node_name: host.name.clone(),
            node_address: host.address.to_string(),
            datacenter: host.datacenter.clone(),
            address: instance.address.clone(),
            port: instance.port.unwrap_or(0),
            tags: instance.tags.clone(),
            passing: instance.passing,
        })
    }
}

impl Asker {
    fn variable(&self, path: &str) -> VariableName {
        VariableName { namespace: self.namespace.clone(), path: path.to_owned() }
    }

    fn service(&self, name: &str) -> ServiceName {
        ServiceName { namespace: self.namespace.clone(), name: name.to_owned() }
    }
}
