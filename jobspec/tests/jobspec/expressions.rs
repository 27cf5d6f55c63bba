//! The language of HCL2. The expected values are Nomad 1.11.3's.

use crate::{assert_errors, assert_values};

#[test]
fn operators_keep_their_precedence_and_convert_their_operands() {
    assert_values(&[
        ("[1 + 2 * 3 - 4 / 2, 10 - 2 - 3, -5 % 3, 7 / 2, \"1\" + 1]", "[5, 5, -2, 3.5, 2]"),
        ("[0.1 + 0.2, 3 * 1.1]", "[0.3, 3.3]"),
        ("[1 == \"1\", [1] == [1], 1 < 2 == true, !true || true && \"true\"]", "[false, true, true, true]"),
        ("[false ? 1 : true ? 2 : 3, true ? 1 : \"a\", true ? 1 : local.missing]", r#"[2, "1", 1]"#),
        ("\"id ${123456789012345678901}\"", r#""id 123456789012345678901""#),
    ]);
}

#[test]
fn runtime_variables_stay_as_they_are_written() {
    assert_values(&[
        (
            r#""${attr.unique.network.ip-address}:${NOMAD_PORT_http}""#,
            r#""${attr.unique.network.ip-address}:${NOMAD_PORT_http}""#,
        ),
        (
            r#"[NOMAD_DC, "${ node.class }", "${meta["a.b"]}"]"#,
            r#"["${NOMAD_DC}", "${ node.class }", "${meta[\"a.b\"]}"]"#,
        ),
        (r#""${upper("a")}-${NOMAD_ALLOC_ID} $${HOME} %%{x}""#, r#""A-${NOMAD_ALLOC_ID} ${HOME} %{x}""#),
    ]);
}

#[test]
fn for_filters_groups_and_splats() {
    assert_values(&[
        ("[for key, n in { b = 1, a = 2, c = 0 } : \"${key}${n}\" if n > 0]", r#"["a2", "b1"]"#),
        ("{ for key, n in { a = 1, b = 1, c = 2 } : n => key... }", r#"{"1": ["a", "b"], "2": ["c"]}"#),
        ("[{ a = [1, 2] }, { a = [3] }][*].a[0]", "[1, 3]"),
        ("[{ a = [1, 2] }, { a = [3] }].*.a[0]", "[1, 2]"),
        ("{ (\"a\") = 1, \"b.c\" : 2, null = 3 }", r#"{"a": 1, "b.c": 2, "null": 3}"#),
        ("{ a = upper(\"x\"), a = 2, \"b.c\" = 1, \"b.c\" = 3, A = 4 }", r#"{"a": 2, "b.c": 3, "A": 4}"#),
        ("[try(local.missing, [][0], 1), can({}.a), convert([1, 1], set(string))]", r#"[1, false, ["1"]]"#),
    ]);
}

#[test]
fn heredocs_are_dedented_and_trimmed_as_nomad_does() {
    assert_values(&[
        ("<<-X\n    a\n\n  \n      b ${1}\n    ${2}\n  X", r#""a\n\n  \n  b 1\n2\n""#),
        ("<<-X\n    a\n${1}\nX", r#""    a\n1\n""#),
        ("<<X\n%{ for n in [1, 2] ~}\nserver ${n}\n%{ endfor ~}\nX", r#""server 1\nserver 2\n""#),
        ("<<X\n\\n $${a} {{ key \"b\" }}\nX", r#""\\n ${a} {{ key \"b\" }}\n""#),
        ("<<EOF\nEOF)\n EOF2\nEOF", r#""EOF)\n EOF2\n""#),
        ("<<X\nX", r#""""#),
        (r#""%{ if false }a%{ else } b %{~ endif }""#, r#"" b""#),
    ]);
}

#[test]
fn a_mistake_in_an_expression_is_named() {
    assert_errors(&[
        ("1 / 0", "divides by zero"),
        ("1 % 0", "divides by zero"),
        ("NOMAD_PORT_http + 1", "no value until the task starts"),
        ("[1][1]", "has no index 1"),
        ("{ colour = 1 }.color", "did you mean `colour`?"),
        ("\"a${[1]}\"", "must be a string, not a list"),
        ("{ for n in [1, 1] : n => n }", "comes up twice"),
        ("uper(\"a\")", "did you mean `upper`?"),
        ("upper()", "it is called as upper(string)"),
        ("upper(\"a\", \"b\")", "too many arguments"),
    ]);
}
