//! What holds for every input, tried on inputs drawn from fixed seeds.

use drover_jobspec::{DiffKind, GoDuration, Impact, Job, diff, impact, read_json};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::{file, holding, try_read, value_in};

const IN_JOB: &[&str] = &[
    "type = \"batch\"",
    "datacenters = [\"a\", \"b*\"]",
    "meta { a = 1 }",
    "update { max_parallel = 0 }",
    "reschedule { delay = \"9s\" }",
    "migrate {}",
    "vault { role = \"a\" }",
    "constraint { distinct_hosts = true }",
];
const IN_GROUP: &[&str] = &[
    "count = 2 * 3",
    "meta { a = 2 }",
    "update { canary = 1 }",
    "restart { attempts = 0 }",
    "network {\nport \"a\" {}\nport \"b\" { static = 80 }\n}",
    "service {\ntags = [for n in range(2) : \"t${n}\"]\ncheck_restart { limit = 1 }\ncheck {}\n}",
    "volume \"v\" { type = \"host\" }",
    "scaling { max = 9 }",
];
const IN_TASK: &[&str] = &[
    "env { A = \"${NOMAD_DC} ${upper(\"a\")}\" }",
    "kill_timeout = \"1m\"",
    "resources { cores = 1 }",
    "restart { mode = \"delay\" }",
    "identity { env = true }",
    "artifact {\nsource = \"a/b\"\nmode = \"file\"\n}",
    "template {\ndata = <<-X\n  %{ if true }a%{ endif }\n  X\n}",
    "lifecycle { hook = \"poststop\" }",
];

fn for_each_seed(count: u64, property: impl Fn(u64, &mut StdRng)) {
    (0..count).for_each(|seed| property(seed, &mut StdRng::seed_from_u64(seed)));
}

fn any_file(rng: &mut StdRng) -> String {
    let [in_job, in_group, in_task] = [IN_JOB, IN_GROUP, IN_TASK]
        .map(|lines| lines.iter().copied().filter(|_| rng.random_bool(0.3)).collect::<Vec<_>>().join("\n"));
    file(&in_job, &in_group, &in_task)
}

fn any_value(rng: &mut StdRng, depth: u32) -> Value {
    let letters = ['a', ' ', '\n', '"', '\\', '#', ':', '-', '\t', '\u{e9}', '<'];
    let text = |rng: &mut StdRng| {
        (0..rng.random_range(0..8)).map(|_| letters.choose(rng).unwrap()).collect::<String>()
    };
    match rng.random_range(0..if depth == 0 { 3 } else { 5 }) {
        0 => rng.random::<bool>().into(),
        1 => rng.random::<i64>().into(),
        2 => text(rng).into(),
        3 => (0..rng.random_range(0..4)).map(|_| any_value(rng, depth - 1)).collect(),
        _ => (0..rng.random_range(0..4)).map(|_| (text(rng), any_value(rng, depth - 1))).collect(),
    }
}

#[test]
fn a_job_is_the_same_after_the_api_and_after_storage() {
    for_each_seed(200, |seed, rng| {
        let job: Job = any_file(rng).parse().unwrap();
        assert_eq!(read_json(&json!(job)).unwrap().job, job, "seed {seed}");
        let stored = rmp_serde::to_vec_named(&job).unwrap();
        assert_eq!(rmp_serde::from_slice::<Job>(&stored).unwrap(), job, "seed {seed}");
    });
}

#[test]
fn a_plan_agrees_with_equality_and_with_the_impact() {
    for_each_seed(200, |seed, rng| {
        let text = any_file(rng);
        let (before, after) = text.split_once("task \"t\" {\n").unwrap();
        let edits = [
            before.replacen('\n', &format!("\n{}\n", IN_JOB.choose(rng).unwrap()), 1),
            before.to_owned() + IN_GROUP.choose(rng).unwrap(),
        ];
        let edited = format!(
            "{}\ntask \"t\" {{\n{}\n{after}",
            edits.choose(rng).unwrap(),
            ["", IN_TASK.choose(rng).unwrap()].choose(rng).unwrap()
        );
        // An edit may repeat a block, which is an error.
        let (old, Ok(new)) = (text.parse().unwrap(), edited.parse::<Job>()) else { return };
        let plan = diff(Some(&old), &new, false);
        assert_eq!(plan.kind == DiffKind::None, old == new, "seed {seed}");
        let replaces = json!(plan).to_string().contains("create/destroy");
        assert_eq!(replaces, impact(&old, &new, "g") == Impact::Replace, "seed {seed}");
    });
}

#[test]
fn a_damaged_file_gives_a_job_or_a_message() {
    let scraps = [
        "{",
        "}",
        "\"",
        "${",
        "%{",
        "\n",
        "[",
        "=",
        "<<X\n",
        "\\",
        "/*",
        "\u{e9}",
        "-9223372036854775808",
        ",",
    ];
    for_each_seed(2000, |seed, rng| {
        let text = any_file(rng);
        let mut bytes =
            if seed % 4 == 0 { json!(text.parse::<Job>().unwrap()).to_string() } else { text }.into_bytes();
        for _ in 0..rng.random_range(1..4) {
            let start = rng.random_range(0..bytes.len());
            bytes.splice(
                start..bytes.len().min(start + rng.random_range(0..4)),
                scraps.choose(rng).unwrap().bytes(),
            );
        }
        match try_read(&bytes) {
            Ok(read) => {
                assert!(read.validate().errors.iter().all(|error| error.line().is_some()), "seed {seed}")
            }
            Err(errors) => assert!(errors.to_string().starts_with("error: "), "seed {seed}"),
        }
    });
}

#[test]
fn any_value_survives_being_written_as_hcl_json_and_yaml() {
    for_each_seed(300, |seed, rng| {
        let value = any_value(rng, 3);
        let expression =
            format!("[for v in [{value}] : [v, jsondecode(jsonencode(v)), yamldecode(yamlencode(v))]][0]");
        assert_eq!(
            value_in(&holding(&expression).parse().unwrap()),
            json!([value, value, value]),
            "seed {seed}"
        );
    });
}

#[test]
fn any_duration_is_read_back_from_its_text() {
    for_each_seed(2000, |seed, rng| {
        let duration = GoDuration(rng.random::<i64>() >> rng.random_range(0..64));
        assert_eq!(duration.to_string().parse(), Ok(duration), "seed {seed}");
    });
}
