use std::collections::BTreeSet;

use drover_proto::api;
use drover_state::{Instance, Listing, ServiceName, State};

/// `None` only if the instance has no allocation, job or node, which the state rules out.
pub(crate) fn registration(state: &State, instance: &Instance) -> Option<api::ServiceRegistration> {
    let service = &instance.service;
    let allocation = state.allocation(instance.allocation)?;
    Some(api::ServiceRegistration {
        id: state.instance_id(instance)?,
        service_name: service.name.clone(),
        namespace: service.namespace.clone(),
        node_id: instance.node.to_string(),
        datacenter: state.node(instance.node)?.fingerprint.datacenter.clone(),
        job_id: state.job(allocation.spec.job)?.name.id.clone(),
        alloc_id: instance.allocation.to_string(),
        tags: instance.tags.clone(),
        address: instance.address.clone(),
        port: instance.port.unwrap_or(0),
        health: instance.health.as_str().to_owned(),
        meta: instance.meta.clone(),
        create_index: allocation.created.index.0,
        // Never past the index of an answer that holds it.
        modify_index: allocation.modified.index.min(state.service(service)?.index).0,
    })
}

/// Takes services in the catalogue's order, which keeps those of a namespace together.
pub(crate) fn by_namespace<'a>(
    services: impl Iterator<Item = (&'a ServiceName, &'a Listing)>,
) -> Vec<api::NamespaceServices> {
    let mut namespaces: Vec<api::NamespaceServices> = Vec::new();
    for (ServiceName { namespace, name }, listing) in services {
        let tags: BTreeSet<_> = listing.instances().flat_map(|instance| &instance.tags).collect();
        let service =
            api::ServiceTags { service_name: name.clone(), tags: tags.into_iter().cloned().collect() };
        match namespaces.last_mut().filter(|last| last.namespace == *namespace) {
            Some(last) => last.services.push(service),
            None => namespaces
                .push(api::NamespaceServices { namespace: namespace.clone(), services: vec![service] }),
        }
    }
    namespaces
}
