//! Images, permissions, and whose containers are whose.

use std::net::TcpListener;

use crate::cluster::yard::{IDLE, Yard, job, template};
use crate::{
    cluster::harness::{Setup, api::is_running, eventually, found, lacks_program, settles, stays},
    support::command::{Run, drover, example},
};

/// The user `ann` with the password `open`.
const HTPASSWD: &str = "ann:$2b$04$Kqpaegl74.qRoxE42riLj.sXhBMSoShSsSPbSbk9dCVSNvpz7LKYO";

#[test]
fn an_image_is_pulled_with_the_credentials_of_the_job() {
    let Some(yard) = Yard::open().filter(|_| !lacks_program("docker-registry")) else { return };
    let users = yard.site.write("users", HTPASSWD);
    let (at, _registry) = yard.registry(&format!("auth: {{htpasswd: {{realm: r, path: {users:?}}}}}"));
    let image = format!("{at}/app:1");
    yard.import(&image);
    yard.sh(&format!("export DOCKER_CONFIG=$SITE/login; echo open | docker login -u ann --password-stdin {at} && docker push {image} && docker rmi {image}"));

    let task = |password: &str| {
        yard.task(
            "docker",
            IDLE,
            &format!("image = {image:?}\nauth {{\nusername = \"ann\"\npassword = {password:?}\n}}<config>"),
        )
    };
    yard.submit(&job("wrong", &task("shut")));
    yard.await_event("wrong", "docker", &format!("can't get the image {image}"));
    yard.run(&job("right", &task("open")));
    yard.await_event("right", "docker", "Downloading image");
    yard.finish();
}

#[test]
fn the_old_task_runs_on_while_the_new_image_is_pulled() {
    let Some(yard) = Yard::open() else { return };
    yard.run(&job("j", &yard.task("docker", IDLE, "")));
    let (old, mute) = (yard.newest("j").id, TcpListener::bind(yard.site.address(15000)).unwrap());
    mute.set_nonblocking(true).unwrap();
    yard.submit(&job(
        "j",
        &yard.task("docker", IDLE, &format!("image = \"{}/app:2\"<config>", yard.site.address(15000))),
    ));
    let _unanswered = found("the pull to begin", || mute.accept().ok());
    stays(1, || is_running(&yard.allocation(&old)), true);
    yard.finish();
}

#[test]
fn privileges_and_host_paths_need_the_operators_leave() {
    let Some(yard) = Yard::open() else { return };
    for (name, config, flag) in [
        ("a", "privileged = true", "--docker-privileged"),
        ("b", "volumes = [\"<site>:/host\"]", "--docker-volumes"),
        ("c", "cap_add = [\"sys_admin\"]", "--docker-capabilities"),
    ] {
        yard.submit(&job(name, &yard.task("docker", IDLE, &format!("{config}<config>"))));
        yard.await_event(name, "docker", flag);
    }
    yard.finish();
}

#[test]
fn a_container_can_mount_its_own_files_and_folders() {
    let Some(yard) = Yard::open() else { return };
    let mounts = "volumes = [\"local/a:/etc/a:ro\", \"local/new:/data\"]<config>".to_owned()
        + &template("local/a", "text", "");
    yard.run(&job("j", &yard.task("docker", &format!("cp /etc/a /data/b; {IDLE}"), &mounts)));
    settles(|| yard.read("j", "docker/local/new/b"), "text");
    yard.finish();
}

#[test]
fn a_dead_daemon_is_named_and_other_drivers_carry_on() {
    let Some(yard) = Yard::with(Setup { agent_flags: "--docker-socket <site>/none", ..Setup::SMALL }) else {
        return;
    };
    yard.submit(&job("j", &yard.task("docker", IDLE, "")));
    yard.await_event("j", "docker", "can't reach the Docker daemon");
    yard.run(&job("k", &yard.task("exec", IDLE, "")));
    yard.traces();
    yard.drover("stop --purge j");
    yard.drover("stop --purge k");
    settles(|| yard.traces(), [""; 0]);
}

#[test]
fn an_undeclared_container_is_seen_and_removed_only_if_it_has_the_agents_label() {
    let Some(yard) = Yard::open() else { return };
    yard.run(&job("j", &yard.task("docker", IDLE, "")));
    let owner = yard.sh(&format!(
        "docker inspect -f '{{{{index .Config.Labels \"drover.owner\"}}}}' docker-{}",
        yard.newest("j").id
    ));
    let create = |owner: &str| {
        let labels = format!(
            "-l drover.owner={} -l drover.allocation={} -l drover.task=t",
            owner.trim(),
            uuid::Uuid::new_v4()
        );
        yard.sh(&format!("docker create {labels} {} true", yard.image))
    };
    let (theirs, ours) = (create("another"), create(&owner));
    eventually("ours to go", || !yard.sh("docker ps -aq --no-trunc").contains(&ours));
    yard.sh(&format!("docker rm {theirs}"));
    yard.finish();
}

#[test]
fn the_example_counts_visits_in_its_redis() {
    let Some(yard) = Yard::open().filter(|_| !lacks_program("redis-server")) else { return };
    yard.install("redis-server");
    let image = format!("{}-redis", yard.image);
    yard.import(&image);
    let (web, redis) = (format!("--var=web_image={}", yard.image), format!("--var=redis_image={image}"));
    drover(&yard.http(&yard.servers[0]).to_string(), &["run", &web, &redis, &example("counter.nomad")])
        .run()
        .exits(0);
    let visit = || {
        let port = yard.catalogue().into_iter().find(|it| it.service_name == "counter")?.port;
        yard.sh(&format!("busybox wget -qO- {} || true", yard.site.address(port)))
            .strip_prefix("Visit ")?
            .trim()
            .parse::<u32>()
            .ok()
    };
    let first = found("a count", visit);
    assert_eq!(visit(), Some(first + 1));
    yard.finish();
}
