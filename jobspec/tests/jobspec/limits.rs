//! Past each limit there is a refusal that names it.

use drover_jobspec::{
    limits::{MAX_COUNT, MAX_FILE_BYTES},
    read_json, validate,
};
use serde_json::json;

use crate::{assert_errors, assert_says, file, holding, job, try_read, value_in};

const EXPANDS: &str = "past the limit of 32 MiB";

fn chain(length: usize, first: &str, next: impl Fn(String) -> String) -> String {
    let locals: String =
        (0..length).map(|n| format!("l{n} = {}\n", next(format!("local.l{}", n + 1)))).collect();
    format!("locals {{\n{locals}l{length} = {first}\n}}\n{}", holding("local.l0"))
}

#[test]
fn a_file_or_a_count_that_is_too_large_is_refused() {
    assert_says(&try_read(" ".repeat(MAX_FILE_BYTES + 1)).unwrap_err(), "limit of 2 MiB");
    let keys: String = (0..4001).map(|n| format!("k{n} = \"}}\" # }}\n")).collect();
    assert_errors(&[(&format!("{{ {keys} }}"), "limit of 4000 entries")]);
    assert!(validate(&job("", &format!("count = {MAX_COUNT}"), "")).is_runnable());
    assert_says(
        &validate(&job("", &format!("count = {}", MAX_COUNT + 1), "")).errors,
        "limit of 50000 allocations",
    );
    let tasks: String = (0..1000).map(|n| format!("task t{n} {{ driver = \"a\" }}\n")).collect();
    assert_says(&validate(&job("", &tasks, "")).errors, "1001 tasks are past the limit");
}

#[test]
fn deep_nesting_is_refused_in_every_syntax() {
    for opening in ["[", "(", "{ a = ", "!", "-", "\"${", "f(", "true ? 1 : ", "1 + "] {
        assert!(try_read(holding(&format!("{}1", opening.repeat(50_000)))).is_err(), "{opening}");
    }
    assert_says(&try_read("a {\n".repeat(50_000)).unwrap_err(), "64");
    assert_says(
        &try_read(holding(&format!("[1]{}", "[*]".repeat(50_000)))).unwrap_err(),
        "nested too deeply",
    );
    assert_says(&try_read(chain(40, "1", |next| format!("[{next}]"))).unwrap_err(), "more than 32 levels");
    assert!(try_read("[".repeat(50_000)).is_err());
    let deep = (0..40).fold(json!(1), |inner, _| json!([inner]));
    let errors =
        read_json(&json!({ "TaskGroups": [{ "Tasks": [{ "Config": { "a": deep } }] }] })).unwrap_err();
    assert_says(&errors, "at most 32 levels");
}

#[test]
fn a_long_chain_of_locals_needs_no_deep_stack() {
    assert_eq!(value_in(&chain(3900, "0", |next| format!("{next} + 1")).parse().unwrap()), 3900);
}

#[test]
fn loops_and_functions_cannot_expand_without_bound() {
    let aliases: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\\n", n - 1)).collect();
    assert_errors(&[
        ("[for a in range(1000) : [for b in range(1000) : range(1000)]]", EXPANDS),
        ("try(setproduct(range(1000), range(1000), range(1000)), 1)", EXPANDS),
        ("format(\"%99999999999s\", 1)", EXPANDS),
        ("indent(99999999999, \"\")", EXPANDS),
        ("replace(format(\"%100000s\", 1), \" \", format(\"%100000s\", 1))", EXPANDS),
        (&format!("yamldecode(\"a0: &a0 x\\n{aliases}\")"), EXPANDS),
        ("range(1025)", "more than 1024"),
        ("bcrypt(\"a\", 31)", "from 4 to 13"),
    ]);
    assert_says(
        &try_read(chain(60, "\"x\"", |next| format!("\"${{{next}}}${{{next}}}\""))).unwrap_err(),
        EXPANDS,
    );
}

#[test]
fn dynamic_and_inheritance_cannot_expand_without_bound() {
    let many = |name: &str, inside: &str| {
        format!(
            "dynamic \"{name}\" {{\nfor_each = range(1000)\nlabels = [{name}.key]\ncontent {{\n{inside}\n}}\n}}"
        )
    };
    assert_says(&try_read(file(&many("group", &many("task", "")), "", "")).unwrap_err(), EXPANDS);
    let inherited = format!("vault {{ role = format(\"%100000s\", 1) }}\n{}", many("task", ""));
    assert_says(&try_read(file(&inherited, "", "")).unwrap_err(), EXPANDS);
}

#[test]
fn only_so_many_errors_are_shown() {
    let errors =
        try_read(file(&(0..500).map(|n| format!("a{n} = 1\n")).collect::<String>(), "", "")).unwrap_err();
    assert_eq!(errors.len(), 100);
    assert_says(&errors, "only the first 100 are shown");
}
