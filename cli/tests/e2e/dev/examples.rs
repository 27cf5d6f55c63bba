//! Every example runs as its comment says. `commands` and `lifetime` run the two services.

use super::Dev;
use crate::{
    cluster::settles,
    support::command::{Run, example},
};

impl Dev {
    fn await_log(&self, subject: &str, expected: &str) {
        settles(|| self.drover(&["logs", subject]).run().stdout, expected);
    }

    fn await_end(&self, job: &str) {
        settles(|| self.drover(&["why", "--json", job]).run().json()["Status"].take(), "dead");
    }
}

#[test]
fn the_batch_example_runs_each_part_once_and_again_only_when_started() {
    let dev = Dev::start(&[&example("batch.nomad")]);
    dev.process.says("In another terminal");
    dev.await_end("batch");
    let allocations = || dev.drover(&["status", "--json", "batch"]).run().json()["Allocations"].take();
    for (part, allocation) in allocations().as_array().unwrap().iter().enumerate() {
        dev.await_log(allocation["ID"].as_str().unwrap(), &format!("Part {part} is done\n"));
    }
    dev.drover(&["run", &example("batch.nomad")]).run().exits(0).prints("has finished");
    dev.drover(&["start", "batch"]).run().exits(1).complains("stop it first");
    assert_eq!(allocations().as_array().unwrap().len(), 3);

    dev.drover(&["stop", "batch"]).run().exits(0);
    dev.drover(&["start", "batch"]).run().exits(0);
    dev.await_end("batch");
    assert_eq!(allocations().as_array().unwrap().len(), 6);
    dev.drover(&["audit"]).run().exits(0);
}

#[test]
fn the_system_and_sysbatch_examples_run_on_the_node() {
    let dev = Dev::start(&[]);
    dev.drover(&["run", &example("system.nomad")]).run().exits(0).prints("is running: 1 allocation");
    dev.await_log("system", "dev is up\n");
    dev.drover(&["status", "system"]).run().exits(0).prints("1 per node");
    dev.drover(&["run", &example("sysbatch.nomad")]).run().exits(0);
    dev.await_log("sysbatch", "dev runs linux\n");
    dev.await_end("sysbatch");
    dev.drover(&["audit"]).run().exits(0);
    dev.drover(&["stop", "system"]).run().exits(0).prints("system is stopped");
}

#[test]
fn the_periodic_example_says_when_it_launches_and_can_be_launched_now() {
    let dev = Dev::start(&[]);
    let file = example("periodic.nomad");
    dev.drover(&["plan", &file]).run().prints("next launch would be at");
    dev.drover(&["run", &file]).run().exits(0).prints("launches next in").prints("drover launch periodic");
    let launched = dev.drover(&["launch", "--json", "periodic"]).run().exits(0).json();
    let child = launched["JobID"].as_str().unwrap();
    dev.await_log(child, &format!("Launched as {child}\n"));
    dev.drover(&["status", "periodic"]).run().exits(0).prints(child);
    dev.drover(&["dispatch", "periodic"]).run().exits(1).complains("not parameterized");
    dev.drover(&["audit"]).run().exits(0);
}

#[test]
fn the_parameterized_example_gets_its_meta_and_payload_once_for_each_token() {
    let dev = Dev::start(&[]);
    let ran = dev.drover(&["run", &example("parameterized.nomad")]).run().exits(0);
    ran.prints("drover dispatch --meta=to=VALUE parameterized FILE");
    let dispatch = || {
        let words = ["dispatch", "--meta", "to=Ada", "--token", "one", "parameterized", "-"];
        dev.drover(&words).run_with_input("Lunch is ready\n").exits(0)
    };
    dispatch().prints("Dispatched parameterized/dispatch-");
    dev.await_log("parameterized", "To Ada: Lunch is ready\n");
    dispatch().prints("already dispatched");
    dev.drover(&["dispatch", "--meta", "to=Ada", "parameterized"])
        .run()
        .exits(1)
        .complains("requires a payload");

    dev.drover(&["stop", "--purge", "parameterized"]).run().exits(0);
    dev.drover(&["status"]).run().exits(0).prints("No jobs");
}
