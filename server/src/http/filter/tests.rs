use serde_json::{Value, json};

use super::parse::{Error, parse};

fn item() -> Value {
    json!({
        "Name": "web-1", "Port": 80, "Up": true, "Tags": ["traefik.enable=true", "v2"], "None": [],
        "Meta": { "rack.id": "r1" }, "Checks": [{ "Status": "passing" }, { "Status": "critical" }],
    })
}

#[test]
fn each_operator_judges_as_it_reads() {
    for (text, expected) in [
        (r#"Tags contains "traefik.enable=true""#, true),
        ("Tags not contains v2", false),
        ("`v3` not in Tags and web in Name", true),
        (r#"Meta["rack.id"] == r1 and "rack.id" in Meta"#, true),
        ("Port == 80 and Up != false", true),
        ("Name matches `^web-[0-9]$`", true),
        ("None is empty and Tags is not empty and Meta.absent is empty", true),
        ("Port == 1 and Port == 2 or Up == true", true),
        ("Port == 1 and (Port == 2 or Up == true)", false),
        ("not Port == 1 and not (Name == web-1)", false),
        ("Checks.Status == critical and Checks.0.Status == passing", true),
    ] {
        assert_eq!(parse(text, &item()).unwrap().holds(&item()), expected, "{text}");
    }
}

#[test]
fn a_mistake_is_named() {
    let error = |text: &str| parse(text, &item()).err().unwrap();
    assert!(error("Tag contains x").to_string().starts_with(r#"there is no field "Tag"; there are "#));
    assert_eq!(error("(Port == 1").to_string(), "expected `)`, and found the end");
    assert_eq!(error(&"(".repeat(4000)), Error::TooLarge);
    assert!(matches!(error("Name matches `(`"), Error::Pattern(_)));
    for text in ["Port", "Port = 1", r#"Name == "é"#, "Name == `x", "Port == 1 Up", "Tags is full"] {
        assert!(matches!(error(text), Error::Expected(..)), "{text}");
    }
}
