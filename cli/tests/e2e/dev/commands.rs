//! What each command prints, when it returns, and with what code.

use std::{path::Path, process::Stdio};

use rustix::process::Signal;

use super::{Dev, Running, get};
use crate::support::command::{Ran, Run, example, write};

/// A job `j` whose one task is a shell script.
fn script_job(group: &str, script: &str) -> String {
    format!(
        r#"job "j" {{
          group "g" {{
            {group}
            task "t" {{
              driver       = "raw_exec"
              kill_timeout = "5s"
              config {{
                command = "sh"
                args    = ["-c", {script:?}]
              }}
              resources {{ memory = 16 }}
            }}
          }}
        }}"#
    )
}

impl Dev {
    fn run_script(&self, group: &str, script: &str) -> Ran {
        self.drover(&["run", "-"]).run_with_input(&script_job(group, script))
    }
}

const AT_ONCE: &str = "update {\nmin_healthy_time = \"0s\"\n}";
const NO_RESTARTS: &str = "restart {\nattempts = 0\nmode = \"fail\"\n}";

#[test]
fn a_canary_is_planned_run_promoted_stopped_and_collected() {
    let (dev, file) = (Dev::start(&[]), example("canary.nomad"));
    dev.drover(&["plan", &file]).run().exits(1).prints("3 to start").prints("--check-index 0");
    dev.drover(&["run", "--check-index", "0", &file])
        .run()
        .exits(0)
        .prints("version 0 is running: 3 allocations");
    dev.drover(&["run", &file]).run().exits(0).prints("canary is unchanged");
    dev.drover(&["plan", &file]).run().exits(0).prints("3 untouched");
    dev.drover(&["promote", "canary"]).run().exits(1).complains("no rollout in progress");

    let edit = |verb| dev.drover(&[verb, "--var", "release=2", &file]);
    edit("plan")
        .run()
        .exits(1)
        .prints("(replacement)")
        .prints("=> \"Release 2")
        .prints("1 to start as a canary");
    edit("run").args(["--check-index", "0"]).run().exits(1).complains("index");
    edit("run").run().exits(0).prints("\n  drover promote canary\n");
    dev.drover(&["status"]).run().exits(0).prints("awaits promotion");
    dev.drover(&["logs", "canary"]).run().exits(1).complains("web[2]");
    dev.drover(&["promote", "canary", "--group", "wbe"]).run().exits(1).complains("only in: web");
    dev.drover(&["promote", "canary"]).run().exits(0).prints("version 1 is running: 3 allocations");

    let services = dev.drover(&["status", "canary", "--json"]).run().exits(0).json()["Services"].take();
    let answers =
        services.as_array().unwrap().iter().map(|service| get(&format!("127.0.0.1:{}", service["Port"])));
    assert_eq!(answers.filter(|answer| answer.contains("Release 2")).count(), 3);
    dev.drover(&["audit"]).run().exits(0);

    dev.drover(&["stop", "canery"]).run().exits(1).complains("Did you mean \"canary\"?");
    dev.drover(&["stop", "canary"]).run().exits(0).prints("canary is stopped");
    dev.drover(&["gc", "--dry-run"]).run().exits(0).prints("1 job");
    dev.drover(&["status", "canary"]).run().exits(0).prints("canary  stopped");
    dev.drover(&["gc"]).run().exits(0).prints("1 job");
    dev.drover(&["status", "canary"]).run().exits(1).complains("no job \"canary\"");
}

#[test]
fn a_rollout_can_be_paused_resumed_and_failed() {
    let (dev, file) = (Dev::start(&[]), example("canary.nomad"));
    dev.drover(&["run", &file]).run().exits(0);
    dev.drover(&["run", "--detach", "--var", "release=2", &file]).run().exits(0);
    dev.drover(&["deployment", "pause", "canary"]).run().exits(0);
    dev.drover(&["status", "canary"]).run().prints("drover deployment resume canary");
    dev.drover(&["deployment", "resume", "canary"]).run().exits(0).prints("drover promote canary");
    dev.drover(&["deployment", "fail", "canary"])
        .run()
        .exits(0)
        .prints("going back to version 0")
        .prints("3 allocations");
}

#[test]
fn a_job_that_cannot_be_placed_exits_with_2_and_the_reason() {
    let dev = Dev::start(&[]);
    dev.run_script("ephemeral_disk {\nsize = 2000000000\n}", "true")
        .exits(2)
        .prints("1 node has too little disk free");
    dev.drover(&["status", "j"]).run().exits(0).prints("1 allocation of g can't be placed");
    dev.run_script("count = 0", "true").exits(0).prints("0 allocations");
}

#[test]
fn a_failed_rollout_shows_the_tasks_last_words_and_is_followed_through_its_revert() {
    let dev = Dev::start(&[]);
    let update = "update {\nmin_healthy_time = \"1s\"\nprogress_deadline = \"0s\"\nauto_revert = true\n}";
    let group = format!("{update}\n{NO_RESTARTS}");
    dev.run_script(&group, "exec sleep 600").exits(0);
    let ran = dev.run_script(&group, "echo no database >&2; exit 3").exits(1);
    ran.prints("Exit Code: 3").prints("│ no database").prints("was reverted");
}

#[test]
fn a_rollout_that_waits_for_its_deadline_says_how_to_fail_it_and_ctrl_c_only_detaches() {
    let dev = Dev::start(&[]);
    let file = write(dev.temporary.path(), "j.nomad", script_job(NO_RESTARTS, "exit 3"));
    let mut run = Running::start(dev.drover(&["run"]).arg(file).stderr(Stdio::null()));
    run.says("To fail the rollout now: drover deployment fail j");
    assert_eq!(run.end(Signal::INT), Some(130));
    dev.drover(&["status", "j"]).run().prints("Deployment is running").prints("task t exited with code 3");
}

#[test]
fn without_a_deployment_run_waits_for_the_tasks_themselves() {
    let dev = Dev::start(&[]);
    let group = format!("update {{\nmax_parallel = 0\n}}\n{NO_RESTARTS}");
    dev.run_script(&group, "exec sleep 600").exits(0).prints("is running: 1 allocation");
    dev.run_script(&group, "exec sleep 601").exits(0).prints("stopped").prints("version 1 is running");
}

#[test]
fn a_slow_stop_says_what_it_waits_on_and_a_purged_job_shows_until_it_is_gone() {
    let dev = Dev::start(&[]);
    dev.run_script(AT_ONCE, "trap '' INT TERM; echo $$; exec sleep 600").exits(0);
    let process = format!("/proc/{}", Running::start(&mut dev.drover(&["logs", "-f", "j"])).says(""));
    let stop = Running::start(&mut dev.drover(&["stop", "--purge", "j"]));
    stop.says("stopping");
    dev.drover(&["status"]).run().prints("STILL STOPPING");
    stop.says("task t has had its signal");
    stop.says("j is purged");
    assert!(!Path::new(&process).exists());
}

#[test]
fn the_rpc_port_is_not_taken_for_the_api() {
    let dev = Dev::start(&[]);
    let rpc = dev.drover(&["status", "--json"]).run().json()["Servers"][0]["Address"].take();
    dev.drover(&["status", "--address", rpc.as_str().unwrap()])
        .run()
        .exits(1)
        .complains("the HTTP API's port");
}

#[test]
fn logs_are_found_by_job_or_id_and_followed() {
    let dev = Dev::start(&[&example("hello.nomad")]);
    dev.process.says("is running");
    let mut follow = Running::start(&mut dev.drover(&["logs", "-f", "hello"]));
    get(&follow.says("Listening on "));
    follow.says("GET /from-the-test");
    follow.end(Signal::INT);
    let status = dev.drover(&["status", "--json", "hello"]).run().json();
    let prefix = &status["Allocations"][0]["ID"].as_str().unwrap()[..5];
    dev.drover(&["logs", prefix, "server"]).run().exits(0).prints("GET /from-the-test");
    assert_eq!(dev.drover(&["logs", "--stderr", "hello"]).run().exits(0).stdout, "");
    dev.drover(&["logs", "hello", "sever"]).run().exits(1).complains("  server");
}
