//! Variables, locals and `dynamic`.

use drover_jobspec::{Diagnostics, Job, Options, Read, Source, read};
use serde_json::json;

use crate::{assert_says, holding, try_read, value_in};

fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn read_with(declarations: &str, expression: &str, options: &Options) -> Result<Read, Diagnostics> {
    let text = format!("{declarations}\n{}", holding(expression));
    read(Source { name: "app.nomad", bytes: text.as_bytes() }, options)
}

#[test]
fn flags_win_over_files_which_win_over_the_environment_and_the_default() {
    let options = Options {
        env: pairs(&[
            ("NOMAD_VAR_b", "env"),
            ("NOMAD_VAR_c", "env"),
            ("NOMAD_VAR_other", "env"),
            ("a", "env"),
        ]),
        var_files: vec![
            Source { name: "one.hcl", bytes: b"c = \"file\"\nd = \"file\"\nspare = 1" },
            Source { name: "two.json", bytes: br#"{"d": "json", "e": "json"}"# },
        ],
        vars: pairs(&[("e", "flag")]),
        files: None,
    };
    let declarations = "variables {\na = \"default\"\nb = \"\"\nc = \"\"\nd = \"\"\ne = \"\"\n}";
    let read = read_with(declarations, "values(var)", &options).unwrap();
    assert_eq!(value_in(&read.job), json!(["default", "env", "file", "json", "flag"]));
    assert_eq!(read.notes.len(), 1);
    assert_says(&read.notes, "one.hcl sets `spare`");
}

#[test]
fn a_flag_is_read_by_the_type_of_its_variable() {
    let declarations = "variable n { type = number }\nvariable s { type = string }\nvariable b { default = false }\n\
                        variable l { type = list(object({ port = number })) }";
    let vars = pairs(&[("n", "3"), ("s", "[${x}"), ("b", "true"), ("l", r#"[{ port = "80" }]"#)]);
    let read = read_with(declarations, "var", &Options { vars, ..Options::default() }).unwrap();
    assert_eq!(value_in(&read.job), json!({ "n": 3, "s": "[${x}", "b": true, "l": [{ "port": 80 }] }));
}

#[test]
fn a_variable_that_is_unset_unknown_or_unfit_is_named_once() {
    let rule =
        "variable n {\ndefault = 2\nvalidation {\ncondition = var.n > 1\nerror_message = \"Too few.\"\n}\n}";
    let cases = [
        ("variable n {}", vec![], "--var n=..."),
        ("variable n { default = 1 }", pairs(&[("m", "1")]), "did you mean `n`?"),
        (
            "variable n { type = number }",
            pairs(&[("n", "many")]),
            "from --var, must be a number, not \"many\"",
        ),
        (
            "variable n { type = list(bool) }",
            pairs(&[("n", "[true, 2]")]),
            "has an item, at 1, that must be true or",
        ),
        ("variable n { type = \"string\" }", vec![], "without quotes"),
        (rule, pairs(&[("n", "1")]), "Too few."),
    ];
    for (declarations, vars, words) in cases {
        let errors = read_with(declarations, "[var.n]", &Options { vars, ..Options::default() }).unwrap_err();
        assert_says(&errors, words);
        assert_eq!(errors.len(), 1, "{errors}");
    }
}

#[test]
fn locals_use_each_other_in_any_order_but_not_in_a_circle() {
    let locals = "locals {\nc = try(local.b, 0) + 1\nb = local.a * 2\n}\nlocals { a = 3 }";
    assert_eq!(value_in(&read_with(locals, "local.c", &Options::default()).unwrap().job), 7);

    let errors =
        read_with("locals {\na = local.b\nb = local.a\n}", "local.a", &Options::default()).unwrap_err();
    assert_says(&errors, "depends on itself");
    assert_eq!(errors.len(), 1);
}

#[test]
fn dynamic_blocks_nest_and_keep_their_place_among_the_others() {
    let job: Job = r#"
        job "j" {
          group "first" {}
          dynamic "group" {
            for_each = { api = [80, 443], web = [] }
            labels   = [group.key]
            content {
              network {
                dynamic "port" {
                  for_each = group.value
                  iterator = it
                  labels   = ["${group.key}${it.key}"]
                  content { static = it.value }
                }
              }
            }
          }
          group "last" {}
        }"#
    .parse()
    .unwrap();
    assert_eq!(
        job.task_groups.iter().map(|group| &group.name).collect::<Vec<_>>(),
        ["first", "api", "web", "last"]
    );
    let ports: Vec<_> = job.task_groups[1].ports().map(|port| (port.label, port.value)).collect();
    assert_eq!(ports, [("api0", Some(80)), ("api1", Some(443))]);

    let errors = try_read("job j {\ndynamic \"group\" {\nfor_each = []\ncount = 1\n}\n}").unwrap_err();
    assert_says(&errors, "go inside `content`");
}
