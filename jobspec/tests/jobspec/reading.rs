//! Defaults, inheritance and short forms.

use drover_jobspec::{
    GoDuration, Job, ReschedulePolicy, UpdateStrategy, driver::CommandConfig, runtime::Room,
};
use serde_json::json;

use crate::job;

#[test]
fn policies_are_inherited_field_by_field() {
    let job = job(
        "update {\nmax_parallel = 3\ncanary = 1\n}\nreschedule { delay = \"9s\" }",
        "update { canary = 0 }\nrestart { attempts = 9 }",
        "restart { delay = \"1s\" }",
    );
    let group = &job.task_groups[0];
    assert_eq!(group.update, UpdateStrategy { max_parallel: 3, ..Default::default() });
    assert_eq!(
        group.reschedule_policy,
        ReschedulePolicy { delay: GoDuration::from_secs(9), ..Default::default() }
    );
    let restart = &group.tasks[0].restart_policy;
    assert_eq!((restart.attempts(), restart.delay), (9, GoDuration::from_secs(1)));
}

#[test]
fn each_job_type_has_its_own_defaults() {
    let [batch, system] =
        ["batch", "system"].map(|kind| job(&format!("type = {kind:?}"), "", "").task_groups.remove(0));
    assert_eq!((batch.restart_policy.attempts, batch.reschedule_policy.attempts), (3, 1));
    assert_eq!((batch.update, batch.migrate), (UpdateStrategy::none(), None));
    assert_eq!(
        (system.update, system.reschedule_policy),
        (UpdateStrategy::default(), ReschedulePolicy::none())
    );
}

#[test]
fn short_forms_are_written_out() {
    let job = job("constraint { distinct_hosts = true }\ntask \"alone\" {}", "", "service {}");
    assert_eq!(
        (job.constraints[0].operand.as_str(), job.constraints[0].r_target.as_str()),
        ("distinct_hosts", "true")
    );
    assert_eq!(job.group("alone").unwrap().tasks[0].name, "alone");
    assert_eq!(job.group("g").unwrap().tasks[0].services[0].name, "j-g-t");
}

#[test]
fn blocks_in_a_drivers_config_become_lists_of_maps() {
    let config = "command = \"a\"\nargs = [1, true]\nmount \"x\" { b = 1 }\nmount {}\nlabels = { c = {} }\nunset = null";
    let job: Job = format!("job j {{\ntask t {{\nconfig {{\n{config}\n}}\n}}\n}}").parse().unwrap();
    let task = &job.task_groups[0].tasks[0];
    let wanted = json!({ "command": "a", "args": [1, true], "mount": [{ "x": [{ "b": 1 }] }, {}], "labels": [{ "c": {} }] });
    assert_eq!(json!(task.config), wanted);
    assert_eq!(CommandConfig::of(task, &str::to_owned).unwrap().args, ["1", "true"]);
}

#[test]
fn tasks_that_never_run_together_share_room() {
    let task = |name, lifecycle, cpu, memory| {
        format!(
            "task {name} {{\nlifecycle {{\n{lifecycle}\n}}\nresources {{\ncpu = {cpu}\nmemory = {memory}\n}}\n}}\n"
        )
    };
    let tasks = task("init", "hook = \"prestart\"", 500, 10)
        + &task("proxy", "hook = \"prestart\"\nsidecar = true", 50, 20)
        + &task("tidy", "hook = \"poststop\"", 10, 10);
    assert_eq!(
        job("", &tasks, "").task_groups[0].room(),
        Room { cpu_mhz: 550, memory_mb: 320, disk_mb: 300 }
    );
}

#[test]
fn checks_with_one_name_have_keys_of_their_own() {
    let services = "service {\nname = \"a\"\nport = \"x\"\ncheck {}\ncheck {}\n}\nservice {\nname = \"a\"\nport = \"y\"\ncheck {}\n}";
    let job = job("", services, services);
    let all = job.task_groups[0].all_services();
    let keys = all.flat_map(|(task, service)| service.check_keys(task.map(|task| task.name.as_str())));
    assert_eq!(keys.collect::<std::collections::BTreeSet<_>>().len(), 6);
}

#[test]
fn a_stored_job_is_read_back_with_the_zeros_that_override_defaults() {
    let job =
        job("update { max_parallel = 0 }", "count = 0\nreschedule { unlimited = false }", "kill_timeout = 0");
    assert_eq!(rmp_serde::from_slice::<Job>(&rmp_serde::to_vec_named(&job).unwrap()).unwrap(), job);
}
