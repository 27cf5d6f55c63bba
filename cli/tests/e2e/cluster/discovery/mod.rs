//! Finding services: by the API, by Consul's routes, by DNS and through the mesh.

mod addresses;
mod clients;
mod faults;
mod health;
mod mesh;
mod names;
mod reports;
mod views;

use super::yard::{IDLE, Yard, job};

/// Answers with its allocation's id, on `$LISTEN`.
const SERVE: &str = "cd $NOMAD_TASK_DIR; echo $NOMAD_ALLOC_ID >index.html; trap exit INT TERM; busybox httpd -f -p ${LISTEN:-8080} & wait";
const BRIDGE: &str = "network {\nmode = \"bridge\"\nport \"http\" { to = 8080 }\n}\n";
const CHECK: &str = "check {\ntype = \"http\"\npath = \"/\"\ninterval = \"1s\"\ntimeout = \"30s\"\n}\n";
const SIDECAR: &str = "connect {\nsidecar_service {}\n}\n";

fn service(name: &str, more: &str) -> String {
    format!("service {{\nname = {name:?}\nport = \"http\"\n{more}\n}}\n")
}

/// A `connect` block with one upstream.
fn calling(upstream: &str) -> String {
    format!("connect {{\nsidecar_service {{\nproxy {{\nupstreams {{\n{upstream}\n}}\n}}\n}}\n}}\n")
}

fn on_agent(number: usize) -> String {
    format!("constraint {{\nattribute = \"${{node.unique.name}}\"\nvalue = \"agent{number}\"\n}}\n")
}

impl Yard {
    /// A group for the service `web`, in the mesh.
    fn web(&self, in_service: &str, in_task: &str) -> String {
        [BRIDGE, &service("web", &[CHECK, SIDECAR, in_service].concat()), &self.task("exec", SERVE, in_task)]
            .concat()
    }

    /// The job `client`, with `web` as its upstream on port 9000.
    fn client(&self, more: &str, in_task: &str) -> String {
        let service = service("client", &calling("destination_name = \"web\"\nlocal_bind_port = 9000"));
        job("client", &[BRIDGE, &service, &self.task("exec", IDLE, in_task), more].concat())
    }

    /// What a script prints in a task, whether or not it succeeds.
    fn inside(&self, subject: &str, script: &str) -> String {
        self.sh(&format!("drover exec {subject} -- sh -c '{script}' </dev/null || true"))
    }
}
