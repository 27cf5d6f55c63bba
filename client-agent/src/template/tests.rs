use drover_jobspec::runtime::{CheckState, Endpoint, Finding, Query};

use super::*;

fn endpoint(port: u16, tag: &str, health: CheckState) -> Endpoint {
    Endpoint {
        id: port.to_string(),
        address: "10.0.0.1".into(),
        port,
        tags: vec![tag.into()],
        health,
        ..Endpoint::default()
    }
}

fn world() -> Arc<World> {
    let items = [("user".into(), "ann".into()), ("word".into(), "a\"b".into())].into();
    let db = Finding::Service(vec![
        endpoint(1, "main", CheckState::Passing),
        endpoint(2, "spare", CheckState::Critical),
    ]);
    let findings = vec![
        (Query::Variable("nomad/jobs/web".into()), Finding::Variable(Some(items))),
        (Query::Variable("nomad/jobs".into()), Finding::Variable(None)),
        (Query::Variable("other".into()), Finding::Forbidden(vec!["nomad/jobs".into()])),
        (Query::Service("db".into()), db.clone()),
        (Query::Discover("db".into()), db),
    ];
    Arc::new(World::new(
        [("A".into(), "7".into())].into(),
        findings,
        Box::new(|_| Err(std::io::ErrorKind::NotFound.into())),
    ))
}

fn in_world(source: &str, world: &Arc<World>) -> Result<String, String> {
    let syntax = Syntax { delimiters: ("{{".into(), "}}".into()), is_strict: false };
    render(source, &syntax, world).map_err(|error| error.to_string())
}

#[test]
fn every_function_that_validation_accepts_exists() {
    for name in FUNCTIONS.split(' ') {
        assert_ne!(call(name, Arguments(&[]), &world()).err().as_deref(), Some("no such function"), "{name}");
    }
}

#[test]
fn templates_render_as_their_authors_expect() {
    let cases = [
        (r#"{{ env "A" | parseInt | subtract 2 }}{{ env "B" }}"#, "5"),
        (
            r#"{{ with nomadVar "nomad/jobs/web" }}{{ .user }} {{ .word.Value | toJSON }}{{ end }}"#,
            r#"ann "a\"b""#,
        ),
        (
            r#"{{ range (nomadVar "nomad/jobs/web").Tuples }}{{ .K }}={{ .V.Value }};{{ end }}"#,
            "user=ann;word=a\"b;",
        ),
        (r#"{{ $v := nomadVar "nomad/jobs/web" }}{{ $v.Keys | join "," }} .Keys"#, "user,word .Keys"),
        (r#"{{ range nomadService "db" }}{{ .Address }}:{{ .Port }} {{ end }}"#, "10.0.0.1:1 10.0.0.1:2 "),
        (r#"{{ range nomadService "spare.db" }}{{ .Port }}{{ end }}"#, "2"),
        (
            r#"{{ len (service "db") }} {{ len (service "db|any") }} {{ len (nomadService 1 "k" "db") }}"#,
            "1 2 1",
        ),
        (r#"{{ scratch.Set "n" 1 }}{{ scratch.SetX "n" 2 }}{{ scratch.Get "n" }}"#, "1"),
        (
            r#"{{ range $i := loop 2 4 }}{{ $i }}{{ end }} {{ "a b" | toTitle }} {{ 1.5 | add 1 }}"#,
            "23 A B 2.5",
        ),
        (r#"{{ (`{"a":[1,"<"]}` | parseJSON).a | toJSON }}"#, r#"[1,"\u003c"]"#),
        (
            r#"{{ "x\n\ny" | indent 2 }}|{{ "" | sprig_default "d" }}|{{ timestamp | len }}"#,
            "  x\n\n  y|d|20",
        ),
    ];
    for (source, expected) in cases {
        assert_eq!(in_world(source, &world()).as_deref(), Ok(expected), "{source}");
    }
}

#[test]
fn an_error_names_its_cause() {
    let cases = [
        (r#"{{ nomadVar "other" }}"#, "may read only the variables nomad/jobs"),
        ("{{ 1 | divide 0 }}", "divide: the result is too large, or undefined"),
        ("{{ toUpper 1 }}", "argument 1 must be text"),
        (r#"{{ range loop 999 }}{{ "" | printf "%99999s" }}{{ end }}"#, "longer than 16 MiB"),
    ];
    for (source, expected) in cases {
        let error = in_world(source, &world()).unwrap_err();
        assert!(error.contains(expected), "{source}: {error}");
    }
}

#[test]
fn what_is_unknown_or_missing_is_recorded() {
    let world = world();
    in_world(r#"{{ with nomadVar "nomad/jobs" }}{{ end }}{{ range nomadService "new" }}{{ end }}"#, &world)
        .unwrap();
    let (queries, missing) = world.needs();
    assert!(queries.contains(&Query::Service("new".into())) && !world.knows(&queries));
    assert_eq!(missing.as_deref(), Some("nomad/jobs"));
}

#[test]
fn variables_are_read_as_a_shell_would() {
    let read = variables("# note\nexport A = b c # why\nB=\"x\\ny\"'#'z\n\nC=").unwrap();
    assert_eq!(read.values().collect::<Vec<_>>(), ["b c", "x\ny#z", ""]);
    assert!(variables("A=1\nsecret").unwrap_err().to_string().starts_with("line 2 is not"));
}
