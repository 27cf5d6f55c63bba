//! What a person sees when a file is wrong.

use drover_jobspec::Style;

use crate::{assert_says, file, try_read};

#[test]
fn every_error_is_shown_in_one_go_with_its_line_and_its_fix() {
    let text = "job \"web\" {\n  datacentres = [\"a\"]\n  group \"g\" {\n    count = \"two\"\n    resources {}\n  }\n}\n";
    let wanted = r#"error: `job` has no attribute named `datacentres`
 --> app.nomad:2:3
  |
2 |   datacentres = ["a"]
  |   ^^^^^^^^^^^
  |
  = help: did you mean `datacenters`?

error: `count` must be a whole number, not "two"
 --> app.nomad:4:13
  |
4 |     count = "two"
  |             ^^^^^

error: `group` has no block named `resources`
 --> app.nomad:5:5
  |
5 |     resources {}
  |     ^^^^^^^^^
  |
  = help: it belongs in `task`"#;
    let errors = try_read(text).unwrap_err();
    assert_eq!(errors.render(Style::Plain), wanted);
    assert!(errors.render(Style::Coloured).contains('\u{1b}'));
}

#[test]
fn mistakes_of_syntax_and_shape_are_told_apart() {
    let cases = [
        ("", "has no `job` block", None),
        ("job \"j\" {\ngroup \"g\" {\n}\n", "never closed by a `}`", Some(1)),
        ("job \"j\" {\n}\n}\n", "closes nothing", Some(3)),
        ("job \"j\" {\nname = \"a\n}\n", "not closed on its line", Some(2)),
        ("job \"j\" {\nname = <<X\na\n}\n", "never closed by a line of `X`", Some(2)),
        ("job \"j\" {\nname \"a\"\n}\n", "expected `=` or `{` after `name`", Some(2)),
        ("locals {\na = 1\n}\njob \"j\" {\nname = \"${A:-b}\"\n}\n", "write `$${`", Some(5)),
        ("locals {\na = 1\n}\njob \"j\" {\nname = \"%{http_code}\"\n}\n", "write `%%{`", Some(5)),
        ("job \"j\" {\ngroup {}\n}", "write `group \"NAME\" {`", Some(2)),
        ("job \"j\" {\nupdate {}\nupdate {}\n}", "already a `update` block", Some(3)),
        ("job \"j\" {\ndatacenters {}\n}", "write `datacenters = ...`", Some(2)),
        ("job \"j\" {\nupdate { stagger = \"5\" }\n}", "numbers with units", Some(2)),
        ("job \"a\" {}\njob \"b\" {}", "only one job", Some(2)),
        ("jbo \"a\" {}", "did you mean `job`?", Some(1)),
    ];
    for (text, words, line) in cases {
        let errors = try_read(text).expect_err(text);
        assert_says(&errors, words);
        assert_eq!(errors.iter().next().unwrap().line(), line, "{errors}");
    }
}

#[test]
fn an_inherited_value_is_reported_on_the_line_that_set_it() {
    let errors = try_read(file("update {\nhealth_check = \"check\"\n}", "", "")).unwrap().validate().errors;
    assert_says(&errors, "group \"g\", update: `health_check` must be one of");
    assert_says(&errors, "did you mean `checks`?");
    assert_eq!(errors.iter().next().unwrap().line(), Some(3));
}

#[test]
fn a_files_text_can_neither_drive_nor_flood_a_terminal() {
    let text = format!("job \"j\" {{ \"\u{1b}[2J{}\" = 1 }}", "x".repeat(100_000));
    let shown = try_read(text).unwrap_err().to_string();
    assert!(!shown.contains('\u{1b}') && shown.len() < 2000, "{shown}");
}
