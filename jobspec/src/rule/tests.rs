use super::*;
use crate::runtime::Room;

const NODE: NodeId = NodeId(uuid::Uuid::nil());

/// The node's value (`-` if it has none), the operator, the job's value, and whether the rule holds.
const CASES: &[(&str, &str, &str, bool)] = &[
    ("a", "=", "a", true),
    ("a", "is", "A", false),
    ("1.0", "==", "1", false),
    ("-", "=", "a", false),
    ("a", "not", "a", false),
    ("-", "!=", "a", true),
    ("a", "!=", "${meta.absent}", true),
    ("-", "!=", "${meta.absent}", false),
    ("-", "=", "${meta.absent}", false),
    ("dc1", "=", "${node.datacenter}", true),
    ("9", "<", "10", true),
    ("9.5", "<", "10", true),
    ("9x", "<", "10", false),
    ("10", "<=", "10.0", true),
    ("9007199254740993", ">", "9007199254740992", true),
    ("b", ">=", "a", true),
    ("-", "<", "a", false),
    ("web-12", "regexp", "b-[0-9]+$", true),
    ("web-12", "regexp", "^b", false),
    ("-", "regexp", ".*", false),
    ("a, b,c", "set_contains", "c ,a", true),
    ("a,b", "set_contains_all", "a,c", false),
    ("a,b", "set_contains_any", "c, b", true),
    ("ab", "set_contains_any", "a,b", false),
    ("a", "is_set", "", true),
    ("-", "is_set", "", false),
    ("-", "is_not_set", "", true),
    ("v1.10", "version", ">= 1.9, < 2", true),
    ("1.2.0+build", "version", "1.2", true),
    ("1.2.3.4", "version", "> 1.2.3", true),
    ("1.9.0", "version", "~> 1.2", true),
    ("2.0.0", "version", "~> 1.2", false),
    ("1.2.9", "version", "~> 1.2.3", true),
    ("1.3.0", "version", "~> 1.2.3", false),
    ("2.0.0", "version", "~> 1", true),
    ("17.03.1-ce", "version", ">= 17.0", false),
    ("17.03.1-ce", "version", "!= 17.3.1", true),
    ("1.0.0-rc.10", "version", "> 1.0.0-rc.9", true),
    ("1.1.0-rc.10", "version", "> 1.0.0-rc.9", false),
    ("1.0.0", "version", "> 1.0.0-rc.9", true),
    ("1.0.1", "version", "~> 1.0.0-rc.9", false),
    ("latest", "version", "!= 1", false),
    ("17.03.1-ce", "semver", ">= 17.0.0", true),
    ("6.1.0-18-amd64", "semver", ">= 5.10", true),
    ("1.0.0-beta", "semver", ">= 1.0.0", false),
    ("1.0.0-beta", "semver", "> 1.0.0-2", true),
    ("-", "semver", "!= 1.0.0", false),
];

fn constraint(operator: &str, value: &str) -> Constraint {
    Constraint { l_target: "${meta.it}".into(), operand: operator.into(), r_target: value.into() }
}

fn host() -> Fingerprint {
    Fingerprint::new("worker", [127, 0, 0, 1].into(), Room::default())
}

#[test]
fn each_operator_judges_as_nomads_does() {
    for &(actual, operator, value, holds) in CASES {
        let mut host = host();
        host.meta.extend((actual != "-").then(|| ("it".to_owned(), actual.to_owned())));
        let rule = constraint(operator, value).rule().unwrap();
        assert_eq!(rule.holds(NODE, &host), holds, "{actual} {operator} {value}");
    }
}

#[test]
fn a_side_is_plain_text_or_one_fact_of_the_node() {
    let host = Fingerprint { class: "large".into(), ..host() };
    let sides = ["text", "${node.class}", "${node.pool}", "${node.unique.name}", "${attr.no}", "${no}", "${"];
    let values = sides.map(|side| host.resolve(NODE, side).unwrap_or("-".into()));
    assert_eq!(values, ["text", "large", "default", "worker", "-", "-", "-"]);
    assert_eq!(host.resolve(NODE, "${node.unique.id}").unwrap(), NODE.to_string());
}

#[test]
fn a_value_that_its_operator_cannot_use_is_an_error() {
    for (operator, value) in [
        ("~", "a"),
        ("regexp", "("),
        ("regexp", "((a{100}){100}){100}"),
        ("version", ">= one"),
        ("version", "1.é"),
        ("version", "1,"),
        ("semver", "~> 1.2"),
        ("distinct_hosts", "yes"),
        ("distinct_property", "0"),
    ] {
        assert!(constraint(operator, value).rule().is_err(), "{operator} {value}");
    }
}

#[test]
fn a_distinct_constraint_rules_out_no_node_by_itself() {
    let property = |limit| Some(Distinct::Property { attribute: "${meta.it}", limit });
    for (operator, value, distinct) in [
        ("distinct_hosts", "true", Some(Distinct::Hosts)),
        ("distinct_hosts", "false", None),
        ("distinct_property", "", property(1)),
        ("distinct_property", "3", property(3)),
    ] {
        let constraint = constraint(operator, value);
        assert_eq!(constraint.distinct(), distinct);
        assert!(constraint.rule().unwrap().holds(NODE, &host()));
    }
}

#[test]
fn a_constraint_reads_as_it_was_written() {
    assert_eq!(constraint("=", "a").to_string(), "${meta.it} = a");
    assert_eq!(constraint("is_set", "").to_string(), "${meta.it} is_set");
}
