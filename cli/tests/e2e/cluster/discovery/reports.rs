//! The job files from the founding reports, as their authors wrote them.

use std::{fs, path::Path};

use drover_proto::api::Allocation;

use crate::cluster::{
    harness::{Setup, api::is_running, api::request, lacks_program, settles, skips},
    yard::{STAND_IN, Yard},
};

fn report(name: &str) -> Option<String> {
    let text = fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../shared/jobs/reports/{name}.nomad")),
    );
    skips(text.is_err(), "the job files in ../shared");
    text.ok()
}

fn running(yard: &Yard, group: &str) -> Allocation {
    yard.allocations().into_iter().find(|it| it.task_group == group && is_running(it)).unwrap()
}

/// Only the allocations' folders stay after a stop, and a purge takes those.
#[track_caller]
fn stop(yard: Yard, job: &str) {
    yard.drover(&format!("stop {job}"));
    assert_eq!((yard.site.processes(), yard.catalogue()), (vec![], vec![]));
    let is_folder = |trace: &String| trace.starts_with(yard.site.path("").to_str().unwrap());
    settles(|| Vec::from_iter(yard.traces().into_iter().filter(|it| !is_folder(it))), [""; 0]);
    yard.drover("audit");
    yard.finish();
}

#[test]
fn redis_is_reached_through_its_upstream_from_another_node_before_and_after_its_port_changes() {
    const IMAGE: &str = "redis:5.0.5";
    let Some(files) =
        report("connect-redis-before-port-change").zip(report("connect-redis-after-port-change"))
    else {
        return;
    };
    // Each node has room for one of the two.
    let setup = Setup { agent_flags: "--docker --datacenter dal12 --reserved-memory-mb 8500", ..Setup::FULL };
    let Some(yard) = Yard::with(setup).filter(|_| !lacks_program("redis-server")) else { return };
    let images = |filter: &str| yard.sh(&format!("docker images --quiet {filter} {IMAGE}"));
    if skips(
        images("") != images(&format!("--filter label={STAND_IN}")),
        "the name redis:5.0.5 for a stand-in image",
    ) {
        return;
    }
    yard.install("redis-server");
    // The edit moves the service to a dynamic port, so the server has to follow.
    yard.import_running(IMAGE, "exec redis-server --port ${NOMAD_PORT_tcp:-6379}");

    let pairs = [files.0, files.1].map(|file| {
        yard.run(&file);
        let (server, client) = (running(&yard, "redis1"), running(&yard, "redis2"));
        assert_ne!(server.node_id, client.node_id);
        let ping = r#"printf "PING\r\nQUIT\r\n" | nc $NOMAD_UPSTREAM_IP_example_redis1 6378"#;
        settles(|| yard.inside(&client.id, ping), "+PONG\r\n+OK\r\n");
        (server.id, client.id)
    });
    assert!(pairs[0].0 != pairs[1].0 && pairs[0].1 == pairs[1].1, "only the edited group is replaced");
    stop(yard, "example");
}

#[test]
fn the_canary_is_promoted_and_both_groups_stop() {
    let Some((file, yard)) = report("connect-canary-promotion").and_then(|file| Some((file, Yard::open()?)))
    else {
        return;
    };
    yard.run(&file);
    let (backend, proxy) = (running(&yard, "backend").id, running(&yard, "proxy").id);
    yard.run(&file.replace(r#"version = "v1""#, r#"version = "v2""#));
    assert_eq!(yard.catalogue().len(), 3);
    yard.drover("promote test");
    assert!(running(&yard, "backend").id != backend && running(&yard, "proxy").id == proxy);
    stop(yard, "test");
}

#[test]
fn zoolander_is_pulled_passes_its_check_and_leaves_no_deployment() {
    let Some(file) = report("leaked-deployments-zoolander") else { return };
    let setup = Setup { agent_flags: "--docker --datacenter pdx2", ..Setup::SMALL };
    let Some(yard) = Yard::with(setup).filter(|_| !lacks_program("docker-registry")) else { return };
    let (at, _registry) = yard.registry("");
    let image = format!("{at}/zoolander:qa");
    yard.sh("mkdir root/private; echo imok >root/private/ruok");
    yard.import_running(&image, "trap exit TERM; httpd -f -p 5000 & wait");
    yard.sh(&format!("docker push {image} && docker rmi {image}"));
    yard.run(&file.replace("zoolander:qa", &image));
    let instance = yard.catalogue().remove(0);
    assert_eq!((&*instance.service_name, &*instance.health), ("zoolander-qa-example", "passing"));
    assert_eq!(
        request(yard.site.address(instance.port), "GET", "/private/ruok"),
        Some((200, "imok\n".into()))
    );
    stop(yard, "zoolander-qa-example-job");
}
