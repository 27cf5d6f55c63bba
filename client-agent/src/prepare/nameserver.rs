//! Letting a task look up services by name.

use std::{net::Ipv4Addr, sync::Arc};

use drover_jobspec::{Driver, Labels, runtime::Step};
use tokio::time::sleep;

use super::{Preparation, RETRY_PAUSE, failed};
use crate::{
    drivers::{container::Blueprint, resolver},
    names::{Asker, Names},
    network::{
        self,
        nameserver::{self, Door},
    },
    reconciler::Refusal,
};

impl Preparation {
    /// Returns the address for the task to ask, unless it is to ask others.
    pub(super) async fn open_nameserver(&self, variables: &Labels) -> Result<Option<Ipv4Addr>, Refusal> {
        let Some(door) = self.door(variables).await? else { return Ok(None) };
        let address = door.nameserver(self.workload.id());
        if let Some(chain) = nameserver::barrier(&door).await.map_err(failed("read the host's firewall"))? {
            let advice = format!(
                "Services can't be looked up by name until the host's nftables chain `{chain}` has the rule `ct status dnat accept`"
            );
            self.tell(Step::Driver, advice);
            return Ok(None);
        }
        self.open(door).await.map(|()| Some(address))
    }

    /// For a task that an earlier agent started. It still asks where it was told to, whatever the settings now.
    pub(super) async fn reopen_nameservers(&self) {
        let (node, id) = (&self.workload.node, self.workload.id());
        for door in nameserver::promised(&node.layout, id) {
            while !node.nameservers.is_open(id, &door)
                && let Err(Refusal { cause, .. }) = self.open(door.clone()).await
            {
                self.tell(Step::Driver, cause);
                sleep(RETRY_PAUSE).await;
            }
        }
    }

    async fn door(&self, variables: &Labels) -> Result<Option<Door>, Refusal> {
        let (workload, node) = (&self.workload, &*self.workload.node);
        let is_apart = workload.driver == Driver::Docker || workload.group().bridge().is_some();
        if !(is_apart && node.config.task_dns && network::is_possible()) {
            return Ok(None);
        }
        let (environment, own) = (workload.environment(variables), Door::of_allocation(node, workload.id()));
        let docker = node.docker.as_ref().zip(node.config.docker.as_ref());
        let Some((docker, settings)) = docker.filter(|_| workload.driver == Driver::Docker) else {
            let dns = resolver::of_group(workload, &|text| environment.interpolate(text));
            return Ok(dns.servers.is_empty().then_some(own));
        };
        let blueprint = Blueprint::new(workload, settings, environment)?;
        let network = match blueprint.config.network.mode.as_deref() {
            _ if !blueprint.dns().servers.is_empty() => return Ok(None),
            None if workload.group().bridge().is_some() => return Ok(Some(own)),
            Some("host") => return Ok(Some(Door::of_host())),
            Some(mode) if mode.starts_with("container:") => return Ok(None),
            None | Some("" | "default") => "bridge",
            Some(named) => named,
        };
        let bridge = docker.bridge_of(network).await.map_err(failed("look at the container's network"))?;
        Ok(bridge.and_then(|(device, gateway)| Door::of_bridge(device, gateway)))
    }

    async fn open(&self, door: Door) -> Result<(), Refusal> {
        let (node, id) = (Arc::clone(&self.workload.node), self.workload.id());
        let asker = Asker { line: self.remote.line.clone(), id, task: self.workload.task().name.clone() };
        let names = Names::new(asker, node.config.dns_forward.clone());
        let opened = nameserver::open(node, id, door, names).await;
        opened.map_err(failed("be the task's name server (an agent with --task-dns=false is none)"))
    }
}
