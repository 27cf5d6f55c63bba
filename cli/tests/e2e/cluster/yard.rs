//! A cluster with every driver and an image to run, which ends by searching the host for leftovers.

use std::{
    collections::BTreeSet,
    fs,
    net::{SocketAddr, TcpStream},
    ops::Deref,
    process::Command,
    sync::Mutex,
};

use drover_proto::api::Allocation;

use crate::cluster::harness::{
    Cluster, Setup, api::is_running, eventually, found, lacks_cgroups, lacks_docker, lacks_program,
    lacks_root, settles,
};

pub(super) const DRIVERS: [&str; 3] = ["raw_exec", "exec", "docker"];
pub(super) const IDLE: &str = "trap exit INT TERM; sleep 600 & wait";
/// The label of every image that a test makes.
pub(super) const STAND_IN: &str = "drover.test";
/// Each prints lines that name the allocation of whatever they list.
const CENSUS: &str = r#"
    docker ps --all --no-trunc --format 'container {{.Names}} {{.Labels}}'; docker images --format 'image {{.Repository}}:{{.Tag}}'
    ip -oneline link; nft list tables; iptables -S; cat /proc/self/mounts; find /sys/fs/cgroup -maxdepth 3 -type d -path '*drover*'
    grep -sazoH 'NOMAD_ALLOC_ID=.*' /proc/[0-9]*/environ | tr '\0' '\n'; grep -sah -e supervise-task /proc/[0-9]*/cmdline
    find "$SITE"/agent*/allocs "$SITE"/agent*/runs -maxdepth 1; true"#;

/// The images go last, after the containers.
pub(super) struct Yard {
    cluster: Cluster,
    pub(super) image: String,
    seen: Mutex<BTreeSet<String>>,
    images: Images,
}

struct Images(Mutex<Vec<String>>);

impl Yard {
    /// `None` if the test must be skipped.
    pub(super) fn open() -> Option<Self> {
        Self::with(Setup { agent_flags: "--docker", ..Setup::SMALL })
    }

    pub(super) fn with(setup: Setup) -> Option<Self> {
        if lacks_root()
            || lacks_cgroups()
            || ["busybox", "ip", "nft"].into_iter().any(lacks_program)
            || lacks_docker()
        {
            return None;
        }
        let cluster = Cluster::start(setup);
        let image = format!("drover-test-{}:1", cluster.site.address(0).ip());
        let yard = Self { cluster, image, seen: Mutex::default(), images: Images(Mutex::default()) };
        yard.sh("mkdir -p root/bin root/tmp; cp $(command -v busybox) root/bin; for it in $(busybox --list); do [ $it = busybox ] || ln -s busybox root/bin/$it; done");
        yard.import(&yard.image);
        Some(yard)
    }

    /// Makes an image of the folder `root`, until the test ends.
    pub(super) fn import(&self, name: &str) {
        self.import_running(name, "true");
    }

    /// The same, with a script as its command.
    pub(super) fn import_running(&self, name: &str, script: &str) {
        self.images.0.lock().unwrap().push(name.to_owned());
        let command = format!("CMD {:?}", ["/bin/sh", "-c", script]);
        self.sh(&format!("tar -cC root . | docker import -c '{command}' -c 'LABEL {STAND_IN}=1' - {name}"));
    }

    /// Puts one of the host's programs in the folder `root`, with its libraries.
    pub(super) fn install(&self, program: &str) {
        self.sh(&format!("it=$(command -v {program}); cp -L $it root/bin; ldd $it | grep -o '/[^ ]*' | xargs -I{{}} cp -L --parents {{}} root"));
    }

    /// A registry on the site's address, until the result is dropped. `auth` is a line of its settings.
    pub(super) fn registry(&self, auth: &str) -> (SocketAddr, impl Sized + use<>) {
        let (at, store) = (self.site.address(15000), self.site.path("registry"));
        let config = format!(
            "version: 0.1\nhttp: {{addr: '{at}'}}\nstorage: {{filesystem: {{rootdirectory: {store:?}}}}}\n{auth}"
        );
        let config = self.site.write("registry.yml", &config);
        let registry = self.site.spawn(self.site.command("docker-registry").args(["serve", &config]));
        eventually("the registry to listen", || TcpStream::connect(at).is_ok());
        (at, registry)
    }

    /// Runs a script in the site's folder, and returns what it printed.
    #[track_caller]
    pub(super) fn sh(&self, script: &str) -> String {
        let mut command = self.site.command("sh");
        command.args(["-c", script]).current_dir(self.site.path("")).env("SITE", self.site.path(""));
        let output =
            command.env("DROVER_ADDR", self.http(self.servers.last().unwrap()).to_string()).output().unwrap();
        assert!(output.status.success(), "{script}\n{output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// A task that is named after its driver. `more` goes in the task, with `<config>` first for that block.
    pub(super) fn task(&self, driver: &str, script: &str, more: &str) -> String {
        let (config, more) = more.split_once("<config>").unwrap_or(("", more));
        let image = if driver == "docker" && !config.contains("image =") {
            format!("image = {:?}", self.image)
        } else {
            String::new()
        };
        format!(
            "task {driver:?} {{\ndriver = {driver:?}\nconfig {{\n{image}\ncommand = \"/bin/sh\"\nargs = [\"-c\", {script:?}]\n{config}\n}}\n{more}\n}}\n"
        )
    }

    /// One of each driver.
    pub(super) fn tasks(&self, script: &str, more: &str) -> String {
        DRIVERS.map(|driver| self.task(driver, script, more)).concat()
    }

    /// The job's newest allocation.
    pub(super) fn newest(&self, job: &str) -> Allocation {
        let look =
            || self.allocations().into_iter().filter(|it| it.job_id == job).max_by_key(|it| it.create_index);
        let allocation = found("an allocation", look);
        self.seen.lock().unwrap().insert(allocation.id.clone());
        allocation
    }

    pub(super) fn await_running(&self, job: &str) -> Allocation {
        let is_up = |it: &Allocation| {
            is_running(it)
                && it.task_states.values().all(|task| task.state == drover_proto::api::TaskPhase::Running)
        };
        found("every task to run", || Some(self.newest(job)).filter(is_up))
    }

    /// Empty if there is no such file.
    pub(super) fn read(&self, job: &str, path: &str) -> String {
        let id = self.newest(job).id;
        self.agents
            .iter()
            .find_map(|agent| fs::read_to_string(agent.folder(&id).join(path)).ok())
            .unwrap_or_default()
    }

    #[track_caller]
    pub(super) fn await_log(&self, job: &str, task: &str, expected: &str) {
        settles(|| self.read(job, &format!("alloc/logs/{task}.stdout.0")), expected);
    }

    #[track_caller]
    pub(super) fn await_event(&self, job: &str, task: &str, text: &str) {
        let has_it = |mut it: Allocation| {
            it.task_states
                .remove(task)
                .is_some_and(|it| it.events.iter().any(|event| event.display_message.contains(text)))
        };
        eventually(&format!("{task} to say {text:?}"), || has_it(self.newest(job)));
    }

    /// What the host has of the allocations that this cluster has had.
    pub(super) fn traces(&self) -> Vec<String> {
        let mut seen = self.seen.lock().unwrap();
        seen.extend(self.allocations().into_iter().map(|it| it.id));
        self.sh(CENSUS)
            .lines()
            .filter(|line| seen.iter().any(|id| line.contains(id)))
            .map(str::to_owned)
            .collect()
    }

    /// Purges every job. The host must then be as it was.
    #[track_caller]
    pub(super) fn finish(self) {
        let jobs: BTreeSet<_> = self.allocations().into_iter().map(|it| it.job_id).collect();
        assert!(jobs.is_empty() || !self.traces().is_empty(), "the census sees nothing");
        jobs.iter().for_each(|job| drop(self.drover(&format!("stop --purge {job}"))));
        settles(|| self.traces(), [""; 0]);
        self.await_agreement();
        self.drover("audit");
        assert!(self.agents.iter().all(|agent| !agent.log().contains("panicked")));
    }
}

/// A job of one group, in which the first failure is the last.
pub(super) fn job(name: &str, group: &str) -> String {
    let policies = "restart {\nattempts = 0\nmode = \"fail\"\n}\nreschedule {\nattempts = 0\nunlimited = false\n}\nupdate {\nmin_healthy_time = \"0s\"\n}";
    format!("job {name:?} {{\ngroup \"g\" {{\n{policies}\n{group}\n}}\n}}\n")
}

pub(super) fn template(destination: &str, data: &str, more: &str) -> String {
    format!("template {{\ndestination = {destination:?}\ndata = {data:?}\nsplay = \"0s\"\n{more}\n}}\n")
}

impl Deref for Yard {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Drop for Yard {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let server = self.http(&self.servers[0]);
            let allocations: Vec<Allocation> =
                crate::cluster::harness::api::ask(server, "GET", "/v1/allocations?stale").unwrap_or_default();
            for Allocation { id, job_id, task_states, .. } in allocations {
                for (task, state) in task_states {
                    let events: Vec<_> = state.events.iter().map(|it| &it.display_message).collect();
                    let stderr = fs::read_to_string(
                        self.agents[0].folder(&id).join(format!("alloc/logs/{task}.stderr.0")),
                    );
                    eprintln!("{job_id}/{task}: {events:?} {:?}", stderr.unwrap_or_default());
                }
            }
        }
    }
}

impl Drop for Images {
    fn drop(&mut self) {
        let _ = Command::new("docker").args(["rmi", "--force"]).args(&*self.0.lock().unwrap()).output();
    }
}
