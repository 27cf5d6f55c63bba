//! Checks decide who is found. These need no root.

use drover_proto::api::ServiceRegistration;
use serde_json::{Value, json};

use super::views::{self, Views, dissent};
use crate::cluster::harness::{
    Cluster, Group, Setup, api::request, eventually, job, lacks_program, settles, stays,
};

/// Its script check exits with the code in `$SITE/code`.
fn checked(more: &str) -> Group {
    let check = format!(
        "check {{\ntype = \"script\"\ncommand = \"/bin/sh\"\nargs = [\"-c\", \"echo ${{NOMAD_TASK_NAME}}; exit $(cat $SITE/code)\"]\n\
         interval = \"1s\"\ntimeout = \"30s\"\n{more}\n}}"
    );
    let service = format!(
        "service {{\nname = \"web\"\nport = \"http\"\ntags = [\"blue\"]\nmeta {{ slot = \"${{NOMAD_ALLOC_INDEX}}\" }}\n{check}\n}}"
    );
    Group::new("plain", 1).with("service", r#"provider = "consul""#).with("task", &service)
}

fn states(cluster: &Cluster, query: &str) -> Vec<String> {
    cluster
        .get::<Vec<ServiceRegistration>>(&format!("/v1/service/web{query}"))
        .into_iter()
        .map(|it| it.health)
        .collect()
}

#[test]
fn only_an_instance_whose_checks_pass_is_found() {
    if lacks_program("dig") {
        return;
    }
    let cluster = Cluster::start(Setup { servers: 3, ..Setup::SMALL });
    cluster.site.write("code", "0");
    cluster.run(&job("shop", &[&checked("")]));
    let listed = cluster.get::<Vec<ServiceRegistration>>("/v1/service/web").remove(0);
    for (code, state, ports) in
        [("1", "warning", &[][..]), ("2", "critical", &[]), ("0", "passing", &[listed.port])]
    {
        cluster.site.write("code", code);
        settles(|| states(&cluster, "?health=any"), [state]);
        assert_eq!(dissent(views::of_servers(&cluster), ports), Views::new());
        let entry = cluster.get::<Vec<Value>>("/v1/health/service/web?tag=blue").remove(0);
        assert_eq!(
            (&entry["Checks"][1]["Status"], &entry["Service"]["Meta"]),
            (&json!(state), &json!({ "slot": "0" }))
        );
    }
    assert!(
        cluster
            .get::<Value>(&format!("/v1/allocation/{}/checks", listed.alloc_id))
            .to_string()
            .contains(r#""main\n""#)
    );
    let modified = || cluster.allocation(&listed.alloc_id).modify_index;
    stays(3, modified, modified());
    cluster.finish();
}

#[test]
fn a_server_can_list_unhealthy_instances_as_nomad_does() {
    let cluster = Cluster::start(Setup { server_flags: "--service-health any", ..Setup::SMALL });
    cluster.site.write("code", "2");
    cluster.run(&job("shop", &[&checked(r#"on_update = "ignore""#)]));
    assert_eq!([states(&cluster, ""), states(&cluster, "?health=passing")], [vec!["critical"], vec![]]);
    let (status, text) =
        request(cluster.http(&cluster.servers[0]), "GET", "/v1/service/web?health=well").unwrap();
    assert!(status == 400 && text.contains("write passing or any"), "{text}");
    cluster.finish();
}

#[test]
fn check_restart_restarts_a_task_that_stays_unhealthy() {
    let cluster = Cluster::start(Setup::SMALL);
    cluster.site.write("code", "0");
    let web = checked("check_restart {\nlimit = 2\ngrace = \"0s\"\n}")
        .with("group", "restart {\ndelay = \"0s\"\n}");
    cluster.run(&job("shop", &[&web]));
    let id = cluster.await_tasks(&["plain:1"])[0].allocation().to_owned();
    cluster.site.write("code", "2");
    eventually("a restart", || cluster.starts().len() > 1);
    cluster.site.write("code", "0");
    settles(|| states(&cluster, ""), ["passing"]);
    let events = cluster.allocation(&id).task_states.remove("main").unwrap().events;
    assert!(
        events.iter().any(|it| it.display_message.contains("of service web kept failing")),
        "{events:#?}"
    );
    cluster.finish();
}

#[test]
fn an_instance_is_out_of_use_by_the_time_that_a_restart_signals_its_task() {
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 1).lingering()]));
    let id = cluster.await_tasks(&["web:1"])[0].allocation().to_owned();
    cluster.drover(&format!("alloc restart {id}"));
    eventually("the signal", || cluster.site.path("signals").exists());
    assert_eq!(states(&cluster, "?health=any"), ["critical"]);
    cluster.site.write("go", "");
    settles(|| states(&cluster, ""), ["passing"]);
    cluster.finish();
}
