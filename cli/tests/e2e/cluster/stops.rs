//! A stop waits behind nothing, and releases nothing early.

use std::net::TcpListener;

use drover_proto::api::ClientStatus;
use rustix::process::Signal;

use super::harness::{Cluster, Group, IDLE, Setup, eventually, found, job, settles, stays};

#[test]
fn a_stop_does_not_wait_for_an_update_in_place_whose_check_hangs() {
    let cluster = Cluster::start(Setup::SMALL);
    let (api, web) = (Group::new("api", 1), Group::new("web", 1));
    cluster.run(&job("shop", &[&api, &web]));
    let port = cluster.catalogue().into_iter().find(|it| it.service_name == "web").unwrap().port;
    let mute = TcpListener::bind(cluster.site.address(port)).unwrap();
    mute.set_nonblocking(true).unwrap();

    let check = "check {\ntype = \"http\"\npath = \"/\"\ninterval = \"10m\"\ntimeout = \"5m\"\n}";
    cluster.submit(&job("shop", &[&api.release(2), &web.with("service", check)]));
    let _unanswered = found("the check to connect", || mute.accept().ok());
    cluster.drover("stop shop");
    assert_eq!(cluster.site.processes(), []);
    cluster.finish();
}

#[test]
fn a_stop_does_not_wait_for_a_prestart_task_that_hangs() {
    let cluster = Cluster::start(Setup::SMALL);
    cluster.submit(&job("shop", &[&Group::new("web", 1).hook("prestart", IDLE)]));
    settles(|| cluster.tasks().len(), 1);
    cluster.drover("stop shop");
    assert_eq!((cluster.site.processes(), cluster.starts()), (vec![], vec![]));
    cluster.finish();
}

#[test]
fn a_stop_ends_the_task_though_its_supervisor_is_frozen() {
    let cluster = Cluster::start(Setup::SMALL);
    cluster.run(&job("shop", &[&Group::new("web", 1).with("task", r#"kill_timeout = "200ms""#)]));
    let supervisor = cluster.await_tasks(&["web:1"])[0].supervisor();
    supervisor.signal(Signal::STOP);
    cluster.drover("stop shop");
    assert!(cluster.site.processes().is_empty() && !supervisor.is_alive());
    cluster.finish();
}

#[test]
fn a_stop_that_overruns_names_the_step_that_it_waits_on_and_fails_the_audit() {
    let cluster = Cluster::start(Setup::SMALL);
    let slow = r#"until [ -e "$SITE/go" ]; do sleep 0.05; done"#;
    cluster.run(&job("shop", &[&Group::new("web", 1).hook("poststop", slow)]));
    let stop = cluster.spawn("stop shop");
    let step = r#"poststop task "poststop" to finish"#;
    eventually("the stop to name its step", || stop.stdout().contains(step));
    assert!(cluster.drover("status shop").contains(step));
    let audit = cluster.spawn("audit").wait();
    assert!(audit.code == Some(1) && audit.stdout.contains(step), "{audit:#?}");

    cluster.site.write("go", "");
    stop.succeed();
    cluster.finish();
}

#[test]
fn a_lingering_task_keeps_its_record_port_and_room_until_it_has_exited() {
    let cluster = Cluster::start(Setup::SMALL);
    let (port, memory) = (("port", "static = 15000"), ("task", "resources {\nmemory = 6000\n}"));
    let old = Group::new("old", 1).lingering().with(port.0, port.1).with(memory.0, memory.1);
    cluster.run(&job("old", &[&old]));
    let task = cluster.await_tasks(&["old:1"]).remove(0);
    cluster.drover("stop --detach old");
    eventually("the first signal", || cluster.site.path("signals").exists());

    cluster.drover("gc");
    for (name, (block, need)) in [("port", port), ("room", memory)] {
        let file = cluster.file(&job(name, &[&Group::new(name, 1).with(block, need)]));
        assert_eq!(cluster.spawn(&format!("run {file}")).wait().code, Some(2), "{name} was placed");
    }
    cluster.drover("gc");
    stays(1, || cluster.starts().len(), 1);
    assert_eq!(cluster.allocation(task.allocation()).client_status, ClientStatus::Running);
    assert!(cluster.agents[0].folder(task.allocation()).exists());

    cluster.site.write("go", "");
    cluster.await_tasks(&["port:1", "room:1"]);
    cluster.finish();
}
