use drover_jobspec::runtime::{Fingerprint, Timestamp};
use drover_proto::api;
use drover_state::{Node, NodeStatus};

use super::NODE_POOL;

/// The bulky parts, which a list may leave out.
#[derive(Clone, Copy)]
pub(crate) struct Parts {
    pub(crate) attributes: bool,
    pub(crate) resources: bool,
}

pub(crate) fn of(node: &Node, parts: Parts) -> api::Node {
    let host = &*node.fingerprint;
    let (status, description) = match node.status {
        NodeStatus::Ready => (api::NodeStatus::Ready, ""),
        NodeStatus::Down => (api::NodeStatus::Down, "Node heartbeat missed"),
    };
    let driver = api::Driver {
        detected: true,
        healthy: true,
        health_description: "Healthy".into(),
        update_time: Some(api::Time(node.modified.at)),
    };
    api::Node {
        id: node.id.to_string(),
        name: host.name.clone(),
        address: host.address.to_string(),
        datacenter: host.datacenter.clone(),
        node_pool: NODE_POOL.into(),
        version: host.attributes.get("drover.version").cloned().unwrap_or_default(),
        scheduling_eligibility: api::Eligibility::Eligible,
        status,
        status_description: description.into(),
        status_updated_at: node.modified.at.since(Timestamp(0)).as_secs().cast_signed(),
        drivers: host.drivers.iter().map(|name| (name.clone(), driver.clone())).collect(),
        attributes: if parts.attributes { host.attributes.clone() } else { Default::default() },
        meta: host.meta.clone(),
        node_resources: parts.resources.then(|| resources(host)),
        reserved_resources: parts.resources.then(Default::default),
        create_index: node.created.index.0,
        modify_index: node.modified.index.0,
        ..Default::default()
    }
}

fn resources(Fingerprint { capacity, dynamic_ports, .. }: &Fingerprint) -> api::NodeResources {
    api::NodeResources {
        cpu: api::Cpu { cpu_shares: capacity.cpu_mhz },
        memory: api::Memory { memory_mb: capacity.memory_mb },
        disk: api::Disk { disk_mb: capacity.disk_mb },
        min_dynamic_port: dynamic_ports.first,
        max_dynamic_port: dynamic_ports.last,
    }
}
