//! The service catalogue: a function of the allocations that are wanted and running.

use std::sync::Arc;

use drover_jobspec::{
    Service, Task, limits,
    runtime::{AllocId, Environment, Index, NodeId, TaskPhase},
};
use imbl::OrdMap;
use serde::{Deserialize, Serialize};

use crate::{Allocation, State, Status};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Catalog {
    pub(crate) listings: OrdMap<ServiceName, Listing>,
    by_allocation: OrdMap<AllocId, Arc<[Arc<Instance>]>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ServiceName {
    pub namespace: String,
    pub name: String,
}

/// The instances of one service; never none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    /// When it last changed.
    pub index: Index,
    instances: OrdMap<(AllocId, usize), Arc<Instance>>,
}

/// One `service` block of one allocation, with its text interpolated.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub service: ServiceName,
    pub allocation: AllocId,
    /// Its position among the group's `all_services`.
    pub position: usize,
    pub node: NodeId,
    /// `None` for a service of the group.
    pub task: Option<String>,
    pub port_label: String,
    pub address: String,
    pub port: Option<u16>,
    pub tags: Vec<String>,
    /// All its checks pass, or it has none.
    pub passing: bool,
}

impl Listing {
    pub fn instances(&self) -> impl Iterator<Item = &Instance> {
        self.instances.values().map(Arc::as_ref)
    }
}

impl Catalog {
    pub(crate) fn instances_of(&self, allocation: AllocId) -> &[Arc<Instance>] {
        self.by_allocation.get(&allocation).map_or(&[], Arc::as_ref)
    }
}

impl State {
    /// Makes the catalogue agree with `allocation`. Nothing else writes to it.
    pub(crate) fn relist(&mut self, allocation: &Allocation) {
        let (id, index) = (allocation.id(), self.header.index);
        let now = self.instances(allocation).unwrap_or_default();
        let before = self.catalog.instances_of(id).to_vec();
        if now == before {
            return;
        }
        let (tables, catalog) = (&mut self.header.tables, &mut self.catalog);
        tables.services = index;

        for gone in before.iter().filter(|instance| !now.contains(instance)) {
            let Some(listing) = catalog.listings.get_mut(&gone.service) else { continue };
            listing.index = index;
            listing.instances.remove(&(id, gone.position));
            if listing.instances.is_empty() {
                catalog.listings.remove(&gone.service);
                tables.unlisted = index;
            }
        }
        for new in now.iter().filter(|instance| !before.contains(instance)) {
            let listing = catalog.listings.entry(new.service.clone()).or_default();
            listing.index = index;
            listing.instances.insert((id, new.position), new.clone());
        }
        if now.is_empty() {
            catalog.by_allocation.remove(&id);
        } else {
            catalog.by_allocation.insert(id, now.into());
        }
    }

    fn instances(&self, allocation: &Allocation) -> Option<Vec<Arc<Instance>>> {
        if !allocation.is_wanted() || allocation.status != Status::Running {
            return None;
        }
        let placement = &allocation.placement;
        let (job, group) = self.group_spec(allocation)?;
        let (node, observed) = (self.node(allocation.node)?, allocation.observed.as_ref()?);
        let runs =
            |task: &Task| observed.tasks.get(&task.name).is_some_and(|task| task.phase == TaskPhase::Running);

        let mut allowance = limits::MAX_TAG_BYTES;
        let mut instance = |position, task: Option<&Task>, service: &Service| {
            let environment = Environment::new(job, placement, task, node.id, &node.fingerprint);
            let task = task.map(|task| task.name.as_str());
            let as_canary = allocation.is_canary() && !service.canary_tags.is_empty();
            let tags = if as_canary { &service.canary_tags } else { &service.tags };
            let port_label = environment.interpolate(&service.port_label);
            let bound = placement.ports.iter().find(|port| port.label == port_label);
            Arc::new(Instance {
                service: ServiceName {
                    namespace: job.namespace.clone(),
                    name: environment.service_name(service),
                },
                allocation: placement.id,
                position,
                node: node.id,
                task: task.map(str::to_owned),
                address: match service.address.as_str() {
                    "" => bound.and_then(|port| port.address).unwrap_or(placement.address).to_string(),
                    address => environment.interpolate(address),
                },
                port: bound.map(|port| port.value).or_else(|| port_label.parse().ok()),
                port_label,
                tags: tags.iter().map(|tag| environment.interpolate_within(tag, &mut allowance)).collect(),
                passing: service.check_keys(task).all(|check| observed.passing.contains(&check)),
            })
        };
        let offered = group.all_services().enumerate().filter(|(_, (task, _))| task.is_none_or(runs));
        Some(offered.map(|(position, (task, service))| instance(position, task, service)).collect())
    }
}
