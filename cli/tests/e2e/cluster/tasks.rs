//! What a task is given, how it is stopped, and where its output goes.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use drover_proto::api::ClientStatus;
use rustix::process::Signal;

use super::harness::{Cluster, Group, IDLE, Setup, eventually, job, settles};

#[test]
fn a_task_gets_nomads_environment_and_none_of_the_agents() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = (Group::new("web", 1).with("group", r#"meta { owner = "ada" }"#))
        .with("task", "resources {\ncpu = 50\nmemory = 32\n}")
        .with("env", r#"WHERE = "${node.unique.name}:${NOMAD_PORT_http}""#);
    cluster.run(&job("shop", &[&web]));
    let (task, listed) = (cluster.await_tasks(&["web:1"]).remove(0), cluster.catalogue().remove(0));
    let folder = cluster.agents[0].folder(&listed.alloc_id).display().to_string();
    let expected = [
        ("NOMAD_ALLOC_ID", listed.alloc_id.as_str()),
        ("NOMAD_ALLOC_NAME", "shop.web[0]"),
        ("NOMAD_ALLOC_INDEX", "0"),
        ("NOMAD_JOB_NAME", "shop"),
        ("NOMAD_TASK_NAME", "main"),
        ("NOMAD_NAMESPACE", "default"),
        ("NOMAD_DC", "dc1"),
        ("NOMAD_CPU_LIMIT", "50"),
        ("NOMAD_MEMORY_LIMIT", "32"),
        ("NOMAD_META_owner", "ada"),
        ("NOMAD_IP_http", &listed.address),
        ("NOMAD_ADDR_http", &format!("{}:{}", listed.address, listed.port)),
        ("NOMAD_ALLOC_DIR", &format!("{folder}/alloc")),
        ("NOMAD_TASK_DIR", &format!("{folder}/main/local")),
        ("NOMAD_SECRETS_DIR", &format!("{folder}/main/secrets")),
        ("WHERE", &format!("agent0:{}", listed.port)),
        // The agent has it.
        ("TMPDIR", ""),
    ];
    for (name, value) in expected {
        assert_eq!(task.variable(name), value, "{name}");
        assert!(!name.ends_with("_DIR") || Path::new(value).is_dir(), "{value} is missing");
    }
    cluster.finish();
}

#[test]
fn a_task_is_stopped_with_its_kill_signal() {
    let cluster = Cluster::start(Setup::SMALL);
    let web = Group::new("web", 1).listening_for(&["INT", "TERM", "USR1"]);
    cluster.run(&job("shop", &[&web.with("task", r#"kill_signal = "SIGUSR1""#)]));
    cluster.await_tasks(&["web:1"]);
    cluster.drover("stop shop");
    assert_eq!(cluster.site.read("signals"), "USR1\n");
    cluster.finish();
}

#[test]
fn a_task_that_ignores_the_signal_is_killed_after_its_kill_timeout() {
    let cluster = Cluster::start(Setup::SMALL);
    let deaf = Group::new("web", 1).script(&format!("trap '' INT TERM; {IDLE}"));
    cluster.run(&job("shop", &[&deaf.with("task", r#"kill_timeout = "1s""#)]));
    cluster.await_tasks(&["web:1"]);
    let asked = Instant::now();
    cluster.drover("stop shop");
    assert!(asked.elapsed() >= Duration::from_secs(1), "it was given only {:?}", asked.elapsed());
    assert_eq!(cluster.site.processes(), []);
    cluster.finish();
}

#[test]
fn a_task_that_dies_is_restarted_in_place_and_then_rescheduled() {
    let cluster = Cluster::start(Setup::SMALL);
    let restart = "restart {\nattempts = 1\ndelay = \"0s\"\ninterval = \"10m\"\nmode = \"fail\"\n}";
    cluster.run(&job("shop", &[&Group::new("web", 1).fragile("5s").with("group", restart)]));
    for starts in [2, 3] {
        cluster.await_tasks(&["web:1"])[0].signal(Signal::KILL);
        settles(|| cluster.starts().len(), starts);
    }
    let starts = cluster.starts();
    let failed = cluster.allocation(&starts[0]);
    assert_eq!((&starts[1], &starts[2]), (&failed.id, &failed.next_allocation));
    assert_eq!((failed.client_status, failed.task_states["main"].restarts), (ClientStatus::Failed, 1));
    cluster.finish();
}

#[test]
fn logs_are_rotated_and_the_newest_are_kept_whole() {
    let cluster = Cluster::start(Setup::SMALL);
    // 4,500 numbered lines of 1,000 bytes.
    let chatty = r#"i=0; while [ $i -lt 4500 ]; do i=$((i+1)); printf '%0999d\n' $i; done"#;
    let web = Group::new("web", 1).script(&format!("{chatty}; {IDLE}"));
    cluster.run(&job("shop", &[&web.with("task", "logs {\nmax_files = 2\nmax_file_size = 1\n}")]));
    let logs = Path::new(cluster.await_tasks(&["web:1"])[0].variable("NOMAD_ALLOC_DIR")).join("logs");
    cluster.drover("stop shop");

    let size = |number| fs::metadata(logs.join(format!("main.stdout.{number}"))).ok().map(|it| it.len());
    assert_eq!([0, 1, 2, 5].map(size), [None; 4]);
    assert!([3, 4].map(size).iter().all(|size| size.is_some_and(|bytes| bytes <= 1 << 20)));
    let numbers: Vec<u32> = cluster.drover("logs shop").lines().map(|line| line.parse().unwrap()).collect();
    assert!(numbers.len() > 1000 && numbers.iter().copied().eq(numbers[0]..=4500), "{numbers:?}");
    cluster.finish();
}

#[test]
fn logs_are_followed_through_any_server_across_a_rotation_and_to_the_end() {
    let cluster = Cluster::start(Setup { agents: 1, ..Setup::FULL });
    let script = format!(
        r#"echo first; echo aside >&2; until [ -e "$SITE/go" ]; do sleep 0.05; done
           printf '%01500000d\n' 0; echo last; {IDLE}"#
    );
    let web = Group::new("web", 1).script(&script).with("task", "logs {\nmax_file_size = 1\n}");
    cluster.run(&job("shop", &[&web]));
    let follow = |server| cluster.spawn(&format!("logs -f shop --address http://{}", cluster.http(server)));
    let readers: Vec<_> = cluster.servers.iter().map(follow).collect();
    readers.iter().for_each(|reader| settles(|| reader.stdout(), "first\n"));

    cluster.site.write("go", "");
    eventually("the last line", || readers.iter().all(|reader| reader.stdout().ends_with("last\n")));
    assert_eq!(cluster.drover("logs --stderr shop"), "aside\n");
    cluster.drover("stop shop");
    for reader in readers {
        assert!(reader.succeed() == format!("first\n{}\nlast\n", "0".repeat(1_500_000)));
    }
    cluster.finish();
}
