//! The rules for `connect` blocks.

use std::{collections::BTreeSet, net::IpAddr};

use super::{Checker, Place};
use crate::{PROXY, Proxy, Service, TaskGroup, limits::MAX_QUERIES, mesh_name};

const MAX_PORT: i64 = u16::MAX as i64;

/// Where the upstreams of one group listen.
type Taken<'a> = BTreeSet<(&'a str, i64)>;

impl Checker<'_> {
    pub(super) fn mesh(&mut self, at: Place, group: &TaskGroup) {
        let (mut taken, mut names) = (Taken::new(), BTreeSet::new());
        for (index, service) in group.services.iter().enumerate() {
            let is_new = service.sidecar().is_none() || names.insert(service.name.to_ascii_lowercase());
            let message = "another service with a `sidecar_service` has this name, and an upstream could reach only one";
            self.needs(is_new, at.item("Services", index).field("Name"), message);
            self.connect(at.item("Services", index).field("Connect"), service, group, &mut taken);
        }
        self.each(at, "Tasks", &group.tasks, |this, at, task| {
            this.each(at, "Services", &task.services, |this, at, service| {
                let message = "`connect` is only for a service of the group: move the `service` block there";
                this.needs(service.sidecar().is_none(), at.field("Connect"), message);
            });
        });
        self.needs(
            taken.len() <= MAX_QUERIES,
            at,
            &format!("a group can have {MAX_QUERIES} upstreams at most"),
        );
        let is_free =
            group.task(PROXY).is_none() && group.ports().filter(|it| it.label == PROXY).count() == 1;
        let message = format!("the proxy's task and port are named {PROXY:?}: give yours another name");
        self.needs(is_free || !group.has_proxy(), at, &message);
    }

    fn connect<'a>(&mut self, at: Place, service: &'a Service, group: &TaskGroup, taken: &mut Taken<'a>) {
        let Some(connect) = &service.connect else { return };
        let roles = [connect.native, connect.sidecar_service.is_some(), connect.gateway.is_some()];
        let has_one_role = roles.iter().filter(|is| **is).count() == 1;
        self.require(has_one_role, at, "set one of `native`, `sidecar_service` and `gateway`");
        let has_network = group.networks.len() == 1;
        self.require(connect.native || has_network, at, "a proxy needs the group to have one `network`");
        let Some(sidecar) = &connect.sidecar_service else { return };
        let message = "a proxy needs `mode = \"bridge\"` in the group's `network`";
        self.needs(!has_network || group.bridge().is_some(), at, message);
        if let Some(proxy) = &sidecar.proxy {
            self.proxy(at.field("SidecarService").field("Proxy"), proxy, taken);
        }
    }

    fn proxy<'a>(&mut self, at: Place, proxy: &'a Proxy, taken: &mut Taken<'a>) {
        self.within(at.field("LocalServicePort"), proxy.local_service_port, 0, MAX_PORT);
        self.inner_address(at.field("LocalServiceAddress"), &proxy.local_service_address);
        for (index, upstream) in proxy.upstreams.iter().enumerate() {
            let (at, name, port) =
                (at.item("Upstreams", index), &upstream.destination_name, upstream.local_bind_port);
            let is_name = name.contains("${") || mesh_name(name).is_some();
            self.needs(
                is_name,
                at.field("DestinationName"),
                "`destination_name` must be the name of a service",
            );
            self.inner_address(at.field("LocalBindAddress"), &upstream.local_bind_address);
            if upstream.local_bind_socket_path.is_empty() {
                let at = at.field("LocalBindPort");
                self.needs((1..=MAX_PORT).contains(&port), at, "`local_bind_port` must be from 1 to 65535");
                let is_free = taken.insert((upstream.bind_address(), port));
                self.needs(is_free, at, "another upstream of this group has the same `local_bind_port`");
            }
        }
    }

    fn inner_address(&mut self, at: Place, text: &str) {
        let is_address = text.is_empty() || text.contains("${") || text.parse::<IpAddr>().is_ok();
        self.needs(is_address, at, "this must be an IP address, such as \"127.0.0.1\"");
    }
}
