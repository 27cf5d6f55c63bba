//! Stops and crashes at the worst moments, for every driver.

use std::{
    net::TcpListener,
    thread,
    time::{Duration, Instant},
};

use rustix::process::Signal;
use serde_json::Value;

use super::yard::{DRIVERS, IDLE, Yard, job, template};
use crate::cluster::harness::{eventually, settles, supervisors_of, wipe};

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

/// The kills fall evenly over the time that an undisturbed set-up and teardown take here.
#[test]
fn an_agent_that_is_killed_during_set_up_or_teardown_runs_each_task_once_and_leaves_nothing() {
    const KILLS: u32 = 8;
    let Some(yard) = Yard::open() else { return };
    let cycle = |pauses: Option<[Duration; 2]>| {
        let interrupt = |phase: usize| {
            pauses.iter().for_each(|it| {
                thread::sleep(it[phase]);
                yard.agents[0].restart();
            })
        };
        yard.submit(&whole(&yard, ""));
        let began = Instant::now();
        interrupt(0);
        let id = yard.await_running("j").id;
        let set_up = began.elapsed();
        DRIVERS.iter().for_each(|task| yard.await_log("j", task, "up\n"));
        yard.drover("stop --purge --detach j");
        let began = Instant::now();
        interrupt(1);
        eventually("its folder to go", || !yard.agents[0].folder(&id).exists());
        let teardown = began.elapsed();
        settles(|| (yard.traces(), yard.allocations()), (vec![], vec![]));
        [set_up, teardown]
    };
    let usual = cycle(None);
    for kill in 0..KILLS {
        cycle(Some(usual.map(|whole| whole * kill / KILLS)));
    }
    yard.finish();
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
fn a_task_whose_supervisor_is_killed_leaves_no_process_however_it_hides() {
    let Some(yard) = Yard::open() else { return };
    let script = format!("(busybox setsid sh -c \"trap '' INT TERM; echo up; sleep 600\" &); {IDLE}");
    for driver in DRIVERS {
        yard.run(&job(driver, &yard.task(driver, &script, "kill_timeout = \"200ms\"")));
        yard.await_log(driver, driver, "up\n");
        let id = yard.newest(driver).id;
        yard.agents[0].kill();
        supervisors_of(&id).iter().for_each(|it| it.signal(Signal::KILL));
        yard.agents[0].start();
        eventually("the allocation to end", || yard.allocation(&id).client_status.has_ended());
        let is_alive = |it: &String| it.contains("NOMAD_ALLOC_ID") || it.starts_with("container");
        assert_eq!(yard.traces().into_iter().find(is_alive), None);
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
