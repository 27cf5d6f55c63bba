//! The real Traefik and Prometheus.

use std::{collections::BTreeSet, net::SocketAddr};

use serde_json::Value;

use super::service;
use crate::cluster::{
    harness::{
        Cluster, Group, Setup, always, api::request, eventually, job as plain_job, lacks_program, settles,
    },
    yard::{IDLE, Yard, job},
};

const ROUTED: &str = r#"tags = ["traefik.enable=true", "traefik.http.routers.web.rule=PathPrefix(`/`)"]"#;

fn traefik(cluster: &Cluster, provider: &str, at: SocketAddr) -> impl Sized + use<> {
    let (server, mut command) = (cluster.http(&cluster.servers[0]), cluster.site.command("traefik"));
    let settings = [
        format!("endpoint.address=http://{server}"),
        "refreshInterval=200ms".into(),
        "exposedByDefault=false".into(),
    ];
    command
        .arg("--global.checkNewVersion=false")
        .args(settings.map(|it| format!("--providers.{provider}.{it}")));
    command.args(["--providers.providersThrottleDuration=10ms", &format!("--entryPoints.web.address={at}")]);
    cluster.site.spawn(&mut command)
}

#[test]
fn a_rolling_update_loses_no_request_through_traefik_or_an_upstream() {
    let Some(yard) = Yard::with(Setup { agents: 2, ..Setup::SMALL }).filter(|_| !lacks_program("traefik"))
    else {
        return;
    };
    let web = |release| {
        let group = yard.web(ROUTED, &format!("shutdown_delay = \"5s\"\nenv {{ RELEASE = \"{release}\" }}"));
        job("web", &(group + "count = 2\n")).replace("min_healthy_time = \"0s\"", "min_healthy_time = \"1s\"")
    };
    let ids = || {
        yard.catalogue()
            .into_iter()
            .filter(|it| it.service_name == "web")
            .map(|it| it.alloc_id + "\n")
            .collect::<BTreeSet<_>>()
    };
    yard.run(&web(1));
    // Its check never passes, so it must get no request.
    let failing = service(
        "web",
        &format!(
            "{ROUTED}\ncheck {{\ntype = \"tcp\"\ninterval = \"1s\"\ntimeout = \"1s\"\non_update = \"ignore\"\n}}"
        ),
    );
    let old = ids();
    yard.run(&job(
        "sick",
        &["network {\nport \"http\" {}\n}\n", &failing, &yard.task("raw_exec", IDLE, "")].concat(),
    ));
    let calls = "trap exit INT TERM; while :; do busybox wget -qO- $NOMAD_UPSTREAM_ADDR_web || echo failed; sleep 0.02; done";
    yard.run(&yard.client("", "").replace(IDLE, calls));

    let doors = [15001, 15002].map(|port| yard.site.address(port));
    let _traefiks = [traefik(&yard, "nomad", doors[0]), traefik(&yard, "consulCatalog", doors[1])];
    let answers =
        |door| (0..4).map(|_| request(door, "GET", "/").unwrap_or_default().1).collect::<BTreeSet<_>>();
    doors.iter().for_each(|door| settles(|| answers(*door), old.clone()));
    always(
        || {
            doors.iter().for_each(|door| {
                assert_eq!(request(*door, "GET", "/").map(|(status, _)| status), Some(200), "{door}")
            })
        },
        || drop(yard.run(&web(2))),
    );
    let new = &ids() - &BTreeSet::from([yard.newest("sick").id + "\n"]);
    assert!(new.len() == 2 && new.is_disjoint(&old));
    doors.iter().for_each(|door| settles(|| answers(*door), new.clone()));
    let called = || {
        yard.read("client", "alloc/logs/exec.stdout.0")
            .split_inclusive('\n')
            .map(str::to_owned)
            .collect::<BTreeSet<_>>()
    };
    settles(called, &old | &new);
    yard.finish();
}

#[test]
fn prometheus_follows_the_instances_of_a_job() {
    if lacks_program("prometheus") {
        return;
    }
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 2)
        .with("service", r#"provider = "consul""#)
        .with("service", r#"tags = ["metrics"]"#);
    cluster.run(&plain_job("shop", &[&web, &Group::new("other", 1)]));
    let (server, at) = (cluster.http(&cluster.servers[0]), cluster.site.address(15000));
    let config = format!(
        "scrape_configs: [{{job_name: all, consul_sd_configs: [{{server: '{server}', tags: [metrics], refresh_interval: 1s}}]}}]"
    );
    let _prometheus = cluster.site.spawn(cluster.site.command("prometheus").args([
        format!("--web.listen-address={at}"),
        format!("--config.file={}", cluster.site.write("prometheus.yml", &config)),
        format!("--storage.tsdb.path={}", cluster.site.path("series").display()),
    ]));
    let targets = || {
        let answer: Value = serde_json::from_str(&request(at, "GET", "/api/v1/targets")?.1).ok()?;
        let labels = |it: &Value| {
            ["__address__", "__meta_consul_service", "__meta_consul_health"]
                .map(|name| it["discoveredLabels"][name].as_str().unwrap().to_owned())
        };
        Some(answer["data"]["activeTargets"].as_array()?.iter().map(labels).collect::<BTreeSet<_>>())
    };
    for count in [2, 1] {
        cluster.drover(&format!("scale shop web {count}"));
        let listed = || cluster.catalogue().into_iter().filter(|it| it.service_name == "web");
        eventually("the job to scale", || listed().count() == count);
        settles(
            targets,
            Some(
                listed()
                    .map(|it| [format!("{}:{}", it.address, it.port), "web".into(), "passing".into()])
                    .collect(),
            ),
        );
    }
    cluster.finish();
}
