//! Stops and crashes at the worst moments, for every driver.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener},
    os::unix::net::{UnixListener, UnixStream},
    thread,
};

use rustix::process::Signal;
use serde_json::Value;

use crate::cluster::harness::{Setup, eventually, settles, supervisors_of, wipe};
use crate::cluster::yard::{DRIVERS, IDLE, Yard, job, template};

const BRIDGE: &str = "network {\nmode = \"bridge\"\nport \"http\" { to = 80 }\n}\n";

fn whole(yard: &Yard, more: &str) -> String {
    let file = template("secrets/x", "{{ len nomadServices }}", "change_mode = \"noop\"");
    job("j", &format!("{BRIDGE}{more}\n{}", yard.tasks(&format!("echo up; {IDLE}"), &file)))
}

#[test]
fn a_stop_does_not_wait_for_a_pull_a_download_or_a_template() {
    let Some(yard) = Yard::open() else { return };
    let mute = TcpListener::bind(yard.site.address(15000)).unwrap();
    let at = mute.local_addr().unwrap();
    let hangs = [
        (
            yard.task("docker", IDLE, &format!("image = \"{at}/app:1\"<config>")),
            &DRIVERS[2..],
            "Downloading image",
        ),
        (
            yard.tasks(IDLE, &format!("artifact {{ source = \"http://{at}/a\" }}")),
            &DRIVERS[..],
            "Downloading http",
        ),
        (
            yard.tasks(IDLE, &template("local/x", r#"{{ nomadVar "nomad/jobs" }}"#, "")),
            &DRIVERS[..],
            "Waiting for",
        ),
    ];
    for (tasks, names, event) in hangs {
        yard.submit(&job("j", &format!("{BRIDGE}{tasks}")));
        names.iter().for_each(|task| yard.await_event("j", task, event));
        yard.drover("stop --purge j");
        settles(|| yard.traces(), [""; 0]);
        assert_eq!(yard.sh(&format!("cat /proc/{}/task/*/children || true", yard.agents[0].pid())), "");
    }
    yard.finish();
}

#[test]
fn an_edit_in_place_reaches_tasks_of_every_driver_and_restarts_none() {
    let Some(yard) = Yard::open() else { return };
    let service = |tag: &str| {
        format!("service {{\nname = \"web\"\nport = \"http\"\nprovider = \"nomad\"\ntags = [{tag:?}]\n}}")
    };
    yard.run(&whole(&yard, &service("old")));
    let before = yard.newest("j").id;
    yard.run(&whole(&yard, &service("new")));
    settles(|| yard.catalogue().into_iter().flat_map(|it| it.tags).collect::<Vec<_>>(), ["new"]);
    assert_eq!(yard.newest("j").id, before);
    DRIVERS.iter().for_each(|task| yard.await_log("j", task, "up\n"));
    yard.finish();
}

/// What each step of the set-up leaves, and the teardown takes away, as a condition for the shell.
const STEPS: [&str; 12] = [
    "[ -e runs/$ID/alloc/network ]",
    "docker images | grep -q $ID",
    "[ -s runs/$ID/alloc/network/holder ]",
    "grep -q $ID/alloc/network/namespace /proc/mounts",
    "grep -qs $ID /sys/class/net/drv*/ifalias",
    "nft list tables | grep -q $ID",
    "[ -e runs/$ID/alloc/network/address ]",
    "grep -q $ID/exec/secrets /proc/mounts",
    "[ -e allocs/$ID/raw_exec/secrets/x ]",
    "[ -e runs/$ID/alloc/pins ]",
    "docker ps --all | grep -q docker-$ID",
    "[ -e runs/$ID/docker ]",
];

#[test]
fn an_agent_that_is_killed_after_each_step_runs_each_task_once_and_leaves_nothing() {
    let Some(yard) = Yard::open() else { return };
    let agent = &yard.agents[0];
    // The agent is frozen until the watch has begun, and is killed by it at once.
    let kill_when = |id: &str, condition: &str| {
        let script = format!("kill -CONT $PID; until {condition}; do :; done; kill -KILL $PID");
        yard.sh(&format!("cd agent0; ID={id} PID={} timeout 60 sh -c '{script}'", agent.pid()));
        agent.restart();
    };
    for step in STEPS {
        agent.signal(Signal::STOP);
        yard.submit(&whole(&yard, ""));
        let id = yard.newest("j").id;
        kill_when(&id, step);
        yard.await_running("j");
        DRIVERS.iter().for_each(|task| yard.await_log("j", task, "up\n"));

        agent.signal(Signal::STOP);
        yard.drover("stop --purge --detach j");
        kill_when(&id, &format!("! {step}"));
        settles(|| (yard.traces(), yard.allocations()), (vec![], vec![]));
    }
    yard.finish();
}

#[test]
fn a_container_whose_start_is_answered_with_an_error_is_removed() {
    let Some(yard) = Yard::with(Setup { agent_flags: "--docker-socket <site>/liar", ..Setup::SMALL }) else {
        return;
    };
    let liar = UnixListener::bind(yard.site.path("liar")).unwrap();
    thread::spawn(move || liar.incoming().flatten().for_each(|client| drop(thread::spawn(|| relay(client)))));
    yard.submit(&job("j", &yard.task("docker", IDLE, "")));
    yard.await_event("j", "docker", "can't start the container: a lie");
    eventually("the allocation to end", || yard.newest("j").client_status.has_ended());
    assert_eq!(yard.traces().into_iter().find(|it| it.starts_with("container")), None);
    yard.finish();
}

/// Passes one call on to the daemon. A start takes place, and is then said to have failed.
fn relay(mut client: UnixStream) -> io::Result<u64> {
    let (mut daemon, mut head) = (UnixStream::connect("/var/run/docker.sock")?, [0; 4096]);
    let length = client.read(&mut head)?;
    daemon.write_all(&head[..length])?;
    if String::from_utf8_lossy(&head).lines().next().is_some_and(|line| line.contains("/start")) {
        daemon.read_exact(&mut [0])?;
        let answer = "HTTP/1.1 500 No\r\nContent-Length: 19\r\n\r\n{\"message\":\"a lie\"}";
        return io::copy(&mut answer.as_bytes(), &mut client);
    }
    let (mut from, mut to) = (client.try_clone()?, daemon.try_clone()?);
    thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
    io::copy(&mut daemon, &mut client)
}

#[test]
fn all_is_in_the_inventory_and_is_cleared_though_the_agent_forgets_it() {
    let Some(yard) = Yard::open() else { return };
    yard.run(&whole(&yard, ""));
    let node = yard.await_running("j").node_id;
    let held = yard.get::<Value>(&format!("/v1/client/inventory?node_id={node}"))["Holdings"][0].to_string();
    for kind in ["\"mount\"", "\"namespace\"", "\"link\"", "\"rules\"", "\"container\"", "\"Container\":true"]
    {
        assert!(held.contains(kind), "no {kind} in {held}");
    }
    yard.agents[0].kill();
    yard.drover("stop --purge --detach j");
    wipe(&yard.agents[0].data_dir);
    yard.agents[0].start();
    settles(|| yard.traces(), [""; 0]);
}

#[test]
fn a_task_whose_supervisor_is_killed_is_replaced_and_leaves_no_daemon() {
    let Some(yard) = Yard::open() else { return };
    let script = format!("(busybox setsid sh -c \"trap '' INT TERM; echo up; sleep 600\" &); {IDLE}");
    for driver in DRIVERS {
        yard.run(&job(driver, &yard.task(driver, &script, "kill_timeout = \"200ms\"")));
        yard.await_log(driver, driver, "up\n");
        let id = yard.newest(driver).id;
        let processes = || {
            yard.traces()
                .into_iter()
                .filter(|it| it.ends_with(&format!("NOMAD_ALLOC_ID={id}")))
                .collect::<Vec<_>>()
        };
        let before = processes();
        assert!(before.len() > 1, "{before:?}");
        yard.agents[0].kill();
        supervisors_of(&id).iter().for_each(|it| it.signal(Signal::KILL));
        yard.agents[0].start();
        yard.await_log(driver, driver, "up\nup\n");
        assert_eq!(processes().into_iter().find(|it| before.contains(it)), None);
    }
    yard.finish();
}

#[test]
fn a_part_that_is_removed_by_hand_counts_as_removed() {
    let Some(yard) = Yard::open() else { return };
    yard.run(&whole(&yard, ""));
    let id = yard.await_running("j").id;
    yard.sh(&format!("ip link delete $(ip -o link | grep {id} | grep -o 'drv[0-9a-f]*'); nft delete $(nft list tables | grep {id})
        docker rm -f network-of-{id}; umount -l agent0/allocs/{id}/raw_exec/secrets"));
    yard.finish();
}
