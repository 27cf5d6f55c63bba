//! The healthy instances of `web`, as each way of asking has them.

use std::collections::BTreeMap;

use drover_proto::api::ServiceRegistration;
use serde_json::Value;

use crate::cluster::{
    harness::Cluster,
    yard::{Yard, template},
};

/// Each view's ports, in order.
pub(super) type Views = BTreeMap<&'static str, Vec<u16>>;

/// For the task of the job `client`.
pub(super) fn templates() -> String {
    let list = |function| format!("{{{{ range {function} \"web\" }}}}{{{{ .Port }}}}\n{{{{ end }}}}");
    ["service", "nomadService"]
        .map(|it| template(&format!("local/{it}"), &list(it), "change_mode = \"noop\""))
        .concat()
}

/// The servers' own, which are never behind a write that has been answered.
pub(super) fn of_servers(cluster: &Cluster) -> Views {
    let ports = |path: &str, pointer: &str| {
        let entries = cluster.get::<Vec<Value>>(path);
        sorted(entries.iter().map(|it| it.pointer(pointer).unwrap().as_u64().unwrap() as u16))
    };
    let dns = cluster.dns();
    let dig = |transport| {
        let mut dig = cluster.site.command("dig");
        dig.args([&format!("@{}", dns.ip()), "-p", &dns.port().to_string(), transport]);
        in_records(
            &cluster.site.spawn(dig.args(["+short", "+timeout=30", "web.service.consul", "SRV"])).succeed(),
        )
    };
    Views::from([
        ("/v1/service", ports("/v1/service/web", "/Port")),
        ("/v1/health/service", ports("/v1/health/service/web?passing", "/Service/Port")),
        ("DNS by UDP", dig("+notcp")),
        ("DNS by TCP", dig("+tcp")),
    ])
}

/// Those, and what the job `client` sees, while no instance that is listed is unhealthy.
pub(super) fn all(yard: &Yard) -> Views {
    let rendered = |name| {
        sorted(yard.read("client", &format!("exec/local/{name}")).lines().map(|it| it.parse().unwrap()))
    };
    let mut views = of_servers(yard);
    let catalog = yard.get::<Vec<Value>>("/v1/catalog/service/web");
    views.extend([
        ("/v1/catalog/service", sorted(catalog.iter().map(|it| it["ServicePort"].as_u64().unwrap() as u16))),
        ("a task's DNS", in_records(&yard.inside("client", "dig +short web.service.drover SRV"))),
        ("service", rendered("service")),
        ("nomadService", rendered("nomadService")),
        ("an upstream", through_upstream(yard)),
    ]);
    views
}

/// The views that differ from `expected`.
pub(super) fn dissent(mut views: Views, expected: &[u16]) -> Views {
    views.retain(|_, ports| ports != expected);
    views
}

/// An allocation that answers and is not listed counts as port 0.
fn through_upstream(yard: &Yard) -> Vec<u16> {
    let calls = "for it in 1 2 3; do timeout 2 busybox wget -qO- $NOMAD_UPSTREAM_ADDR_web || break; done";
    let (answers, listed) =
        (yard.inside("client", calls), yard.get::<Vec<ServiceRegistration>>("/v1/service/web"));
    let mut ports =
        sorted(answers.lines().map(|id| listed.iter().find(|it| it.alloc_id == id).map_or(0, |it| it.port)));
    ports.dedup();
    ports
}

/// A line that is no record, such as an error, counts as port 0.
fn in_records(text: &str) -> Vec<u16> {
    sorted(text.lines().map(|line| line.split(' ').nth(2).and_then(|port| port.parse().ok()).unwrap_or(0)))
}

fn sorted(ports: impl Iterator<Item = u16>) -> Vec<u16> {
    let mut ports: Vec<_> = ports.collect();
    ports.sort_unstable();
    ports
}
