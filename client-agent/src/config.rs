//! What an operator tells an agent.

use std::{collections::BTreeMap, net::IpAddr, path::PathBuf};

use drover_jobspec::runtime::PortRange;

use crate::Error;

#[derive(Clone, Debug)]
pub struct Config {
    /// `None` for the host's name.
    pub name: Option<String>,
    pub data_dir: PathBuf,
    /// Each server's gRPC `HOST:PORT`. Names are resolved at each connect.
    pub servers: Vec<String>,
    pub datacenter: String,
    /// Where tasks can be reached. `None` for the local address that reaches the servers.
    pub advertise: Option<IpAddr>,
    /// `None` for what the host has, here and in the next two.
    pub cpu_mhz: Option<u64>,
    pub memory_mb: Option<u64>,
    pub disk_mb: Option<u64>,
    pub dynamic_ports: PortRange,
    pub meta: BTreeMap<String, String>,
    /// Lets whoever may submit a job run any command as the agent's user.
    pub raw_exec: bool,
}

impl Config {
    pub fn new(data_dir: PathBuf, servers: Vec<String>) -> Self {
        Self {
            name: None,
            data_dir,
            servers,
            datacenter: "dc1".to_owned(),
            advertise: None,
            cpu_mhz: None,
            memory_mb: None,
            disk_mb: None,
            dynamic_ports: PortRange::default(),
            meta: BTreeMap::new(),
            raw_exec: false,
        }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        if self.servers.is_empty() {
            return Err(Error::NoServers);
        }
        if let Some(bad) = self.servers.iter().find(|server| !is_address(server)) {
            return Err(Error::ServerAddress(bad.clone()));
        }
        for (what, label) in [("name", self.name.as_ref()), ("datacenter", Some(&self.datacenter))] {
            if label.is_some_and(|label| label.is_empty() || label.contains(char::is_control)) {
                return Err(Error::Label(what));
            }
        }
        Ok(())
    }
}

fn is_address(text: &str) -> bool {
    text.parse::<http::uri::Authority>().is_ok_and(|it| {
        !it.host().is_empty() && !text.contains('@') && it.port_u16().is_some_and(|it| it > 0)
    })
}

#[cfg(test)]
mod tests {
    use super::is_address;

    #[test]
    fn a_server_is_a_host_and_a_port() {
        for good in ["server-1:4647", "10.0.0.1:4647", "[::1]:4647"] {
            assert!(is_address(good), "{good}");
        }
        for bad in ["", "server", ":4647", "server:0", "server:99999", "http://server:4647", "me@server:1"] {
            assert!(!is_address(bad), "{bad}");
        }
    }
}
