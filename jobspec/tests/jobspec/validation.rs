//! Errors, refusals and warnings.

use drover_jobspec::{Diagnostic, Diagnostics, Validation, validate};

use crate::{assert_says, file, job, try_read};

const CHECKED: &str = "network {\nport \"http\" {}\n}\nservice {\nprovider = \"nomad\"\nport = \"http\"\ncheck {\n\
                       type = \"http\"\npath = \"/\"\ninterval = \"1s\"\ntimeout = \"1s\"\n}\n}";

fn found(text: &str) -> Validation {
    try_read(text).unwrap().validate()
}

fn features(findings: &Diagnostics) -> Vec<&str> {
    findings.iter().filter_map(Diagnostic::feature).collect()
}

#[test]
fn a_job_of_honoured_settings_has_no_findings() {
    let job = job(
        "datacenters = [\"eu-*\"]\nnode_pool = \"all\"\nupdate { canary = 1 }",
        CHECKED,
        "kill_signal = \"SIGTERM\"",
    );
    assert_eq!(validate(&job), Validation::default());
}

#[test]
fn each_rule_names_its_setting() {
    let in_job = |text| file(text, "", "");
    let in_group = |text: &str| file("", text, "");
    let in_task = |text| file("", "", text);
    let cases = [
        ("job \"j\" {}".to_owned(), "has no `group`"),
        (in_job("id = \"a b\""), "can't hold a space"),
        (in_job("priority = 101"), "`priority` must be from 1 to 100"),
        (in_job("type = \"servise\""), "did you mean `service`?"),
        (in_job("group \"g\" {}"), "defined twice"),
        (in_job("periodic { cron = \"@daily\" }"), "only for jobs of type \"batch\""),
        (in_job("constraint { value = \"a\" }"), "`attribute` is missing"),
        (in_job("update { auto_promote = true }"), "needs a `canary`"),
        (in_job("update { healthy_deadline = \"10m\" }"), "less than `progress_deadline`"),
        (in_group("count = -1"), "`count` must be at least 0"),
        (in_group("restart { interval = \"29s\" }"), "don't fit in an `interval` of 29s"),
        (in_group("reschedule { attempts = 3 }"), "`unlimited = false`"),
        (in_group("reschedule {\nattempts = 3\nunlimited = false\ninterval = \"119s\"\n}"), "don't fit"),
        (in_group("ephemeral_disk { size = 100 }"), "the logs may take 100 MB"),
        (in_group("network {\nport \"a\" { static = 70000 }\n}"), "`static` must be from 1 to 65535"),
        (in_group("network {\nport \"a\" {}\nport \"a\" {}\n}"), "the same label"),
        (in_group("service { name = \"a_b\" }"), "letters, digits and dashes"),
        (in_group(&CHECKED.replace("port = \"http\"", "port = \"htp\"")), "did you mean `http`?"),
        (in_group(&CHECKED.replace("timeout = \"1s\"", "")), "`timeout` must be at least 1s"),
        (
            in_group(&CHECKED.replace("path = \"/\"", "path = \"/\"\nheader { a = [\"b\\nc: d\"] }")),
            "one line",
        ),
        (in_task("kill_signal = \"TERM\""), "did you mean `SIGTERM`?"),
        (in_task("resources { memory = 9 }"), "`memory` must be from 10"),
        (in_task("env { A = \"\\u0000\" }"), "NUL"),
        (in_task("lifecycle { hook = \"prestart\" }"), "needs a main task"),
        (in_task("").replace("command", "comand"), "did you mean `command`?"),
        (in_task("").replace("\"/bin/true\"", "[]"), "`command` must be a string"),
        (in_task("").replace("raw_exec", "docker").replace("command", "imgae"), "did you mean `image`?"),
    ];
    for (text, words) in cases {
        assert_says(&found(&text).errors, words);
    }
}

#[test]
fn no_name_or_path_can_leave_its_folder() {
    let plain = file("", "", "");
    for name in ["..", "../x", "/etc", "a/../..", "a\\u0000", "", &"x".repeat(129)] {
        for label in ["\"j\"", "\"g\"", "\"t\""] {
            assert!(
                !found(&plain.replace(label, &format!("\"{name}\""))).errors.is_empty(),
                "{label} as {name}"
            );
        }
    }
    assert_says(&found(&plain.replace("\"t\"", "\"a/b\"")).errors, "slash");
    assert_says(&found(&plain.replace("\"t\"", "\"alloc\"")).errors, "shared folder");
    assert_says(&found(&plain.replace("/bin/true", "../../x")).errors, "out of the allocation's folder");
    let template = |path| {
        found(&file("", "", &format!("template {{\ndata = \"a\"\ndestination = \"{path}\"\n}}"))).errors
    };
    assert_says(&template("local/../../../x"), "out of the allocation's folder");
    assert!(template("../alloc/x").is_empty());
}

#[test]
fn what_cannot_run_is_refused_by_name_once_and_is_not_an_error() {
    let vault = "vault {}";
    let template =
        "template {\ndestination = \"a\"\ndata = \"{{ key \\\"secret\\\" }} {{ .secret }} secret\"\n}";
    let found = found(
        &file(vault, &format!("{vault}\nnetwork {{ mode = \"bridge\" }}"), template)
            .replace("raw_exec", "qemu"),
    );
    assert!(found.errors.is_empty() && !found.is_runnable());
    assert_eq!(features(&found.refusals), ["Vault", "other task drivers", "Consul KV"]);
    assert_says(&found.refusals, "(driver = \"qemu\")");
    assert_says(&found.refusals, "read them with `nomadVar`");
}

fn meshed(mode: &str, connect: &str) -> String {
    file(
        "",
        &format!("network {{ mode = {mode:?} }}\nservice {{\nname = \"web\"\nconnect {{\n{connect}\n}}\n}}"),
        "",
    )
}

fn proxied(proxy: &str) -> String {
    meshed("bridge", &format!("sidecar_service {{\nproxy {{\n{proxy}\n}}\n}}"))
}

const UPSTREAM: &str = "upstreams {\ndestination_name = \"db\"\nlocal_bind_port = 5432\n}\n";

#[test]
fn a_sidecar_runs_and_what_only_envoy_or_consul_could_do_is_refused_by_name() {
    assert_eq!(found(&proxied(UPSTREAM)), Validation::default());
    let sized = found(&meshed("bridge", "sidecar_service {}\nsidecar_task {\nresources { cpu = 50 }\n}"));
    assert!(sized.is_runnable() && !sized.warnings.is_empty());
    for (text, feature) in [
        (meshed("bridge", "native = true"), "Connect native"),
        (meshed("bridge", "gateway {\nproxy {}\nmesh {}\n}"), "Connect gateways"),
        (
            meshed("bridge", "sidecar_service {}\nsidecar_task {\nconfig { image = \"envoy\" }\n}"),
            "Envoy settings",
        ),
        (proxied("config { protocol = \"http\" }"), "Envoy settings"),
        (proxied("transparent_proxy {}"), "transparent proxying"),
        (proxied(&UPSTREAM.replace('}', "mesh_gateway { mode = \"local\" }\n}")), "Connect gateways"),
    ] {
        assert_eq!(features(&found(&text).refusals), [feature], "{text}");
    }
}

#[test]
fn a_proxy_or_an_address_that_could_not_work_is_an_error() {
    for (text, words) in [
        (meshed("host", "sidecar_service {}"), "a proxy needs `mode = \"bridge\"`"),
        (proxied(&UPSTREAM.repeat(2)), "the same `local_bind_port`"),
        (proxied(&UPSTREAM.replace("5432", "70000")), "from 1 to 65535"),
        (proxied(&UPSTREAM.replace("db", "*")), "the name of a service"),
        (proxied("local_service_address = \"db.example\""), "an IP address"),
        (proxied("").replace("\"t\"", "\"connect-proxy\""), "give yours another name"),
        (file("", "service { address_mode = \"alloc\" }", ""), "\"alloc\" needs `mode"),
        (file("", "", "service { address_mode = \"driver\" }"), "needs a container"),
    ] {
        assert_says(&found(&text).errors, words);
    }
}

#[test]
fn an_identity_is_refused_once_a_task_could_use_it() {
    for identity in ["identity { env = true }", "identity { name = \"vault\" }"] {
        assert_eq!(features(&found(&file("", "", identity)).refusals), ["workload identity"]);
    }
}

#[test]
fn a_setting_that_changes_nothing_is_warned_of() {
    let found = found(&file(
        "region = \"west\"",
        "service { enable_tag_override = true }",
        "resources { memory_max = 500 }",
    ));
    assert!(found.is_runnable());
    assert_eq!(features(&found.warnings), ["region", "a service's Consul settings", "memory_max"]);
}

#[test]
fn what_servers_hold_for_each_allocation_is_limited() {
    let rules = "constraint {\nattribute = \"a\"\nvalue = \"b\"\n}\n".repeat(130);
    assert_says(&found(&file(&rules, &rules, "")).errors, "260 constraints, affinities and spreads are past");
    let tagged = format!("service {{\ntags = [\"{}\"]\n}}", "x".repeat(70_000));
    assert_says(&found(&file("", &tagged, "")).errors, "bytes of tags and service meta are past the limit");
}

#[test]
fn a_bare_number_of_nanoseconds_is_warned_of() {
    assert_says(&found(&file("", "", "kill_timeout = 5")).warnings, "write \"5s\"");
}
