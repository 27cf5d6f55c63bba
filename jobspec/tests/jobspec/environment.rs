//! Runtime variables.

use std::collections::BTreeMap;

use drover_jobspec::{
    Job,
    runtime::{AllocId, BoundPort, Environment, Fingerprint, Folders, NodeId, Placement},
};
use uuid::Uuid;

use crate::job;

fn environment(job: &Job) -> Environment {
    let address = [10, 0, 0, 7].into();
    let ports = vec![BoundPort { label: "my-app".into(), value: 20001, to: Some(80), address: None }];
    let placement =
        Placement { id: AllocId(Uuid::max()), group: "g".into(), slot: 2, address, ports, inherits: None };
    let host = Fingerprint {
        attributes: [("kernel.name".into(), "linux".into())].into(),
        meta: [("rack".into(), "r${1}".into())].into(),
        ..Fingerprint::new("worker", address, Default::default())
    };
    let folders =
        Folders { alloc: "/a/alloc".into(), task: "/a/t/local".into(), secrets: "/a/t/secrets".into() };
    Environment::with_folders(
        job,
        &placement,
        job.task_groups[0].task("t"),
        NodeId(Uuid::nil()),
        &host,
        &folders,
    )
}

#[test]
fn a_process_gets_nomads_variables_and_its_own_env() {
    let env = "env {\nURL = \"http://${NOMAD_ADDR_my-app}/${NOMAD_META_tier}\"\nBOTH = \"${URL} ${BOTH}\"\nNOMAD_DC = 1\n}";
    let environment =
        environment(&job("meta { tier = \"job\" }", "meta { tier = \"${node.unique.name}\" }", env));
    let variables: BTreeMap<_, _> = environment.variables().collect();
    let wanted = [
        ("NOMAD_ALLOC_NAME", "j.g[2]"),
        ("NOMAD_SHORT_ALLOC_ID", "ffffffff"),
        ("NOMAD_TASK_DIR", "/a/t/local"),
        ("NOMAD_MEMORY_LIMIT", "300"),
        ("NOMAD_PORT_my_app", "80"),
        ("NOMAD_HOST_PORT_my_app", "20001"),
        ("NOMAD_META_TIER", "worker"),
        ("NOMAD_DC", "1"),
        ("URL", "http://10.0.0.7:20001/worker"),
        ("BOTH", "http://10.0.0.7:20001/worker ${BOTH}"),
    ];
    for (name, value) in wanted {
        assert_eq!(variables.get(name), Some(&value), "{name}");
    }
    assert!(!variables.contains_key("attr.kernel.name"));
}

#[test]
fn only_known_variables_are_replaced_and_only_once() {
    let job = job("", "", "service { name = \"${BASE}-${TASK}-${NOMAD_ALLOC_INDEX}\" }");
    let environment = environment(&job);
    let text = "${attr.kernel.name} ${ meta.rack } ${env[\"NOMAD_DC\"]} ${HOME} ${X:-${NOMAD_DC}} ${";
    assert_eq!(environment.interpolate(text), "linux r${1} dc1 ${HOME} ${X:-dc1} ${");
    assert_eq!(environment.service_name(&job.task_groups[0].tasks[0].services[0]), "j-g-t-t-2");
}

#[test]
fn interpolation_cannot_multiply_a_value_without_bound() {
    let environment = environment(&job(&format!("meta {{ a = {:?} }}", "x".repeat(100_000)), "", ""));
    assert!(environment.interpolate(&"${NOMAD_META_a}".repeat(10_000)).len() < 1 << 20);
}
