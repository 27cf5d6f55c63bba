//! The agent's name server for each allocation, and the rules that lead to it.
//!
//! A resolver can be told only an address, and port 53 may be anyone's: the host's, another agent's or the
//! task's own. So an allocation is given a made-up address, and a rule sends what is asked of that to a port
//! of the agent's. The socket hears only the one device that the allocation is behind.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    fs, io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use drover_dns::Sockets;
use drover_jobspec::runtime::AllocId;
use tokio_util::task::AbortOnDropHandle;

use super::{firewall, label, link};
use crate::{names::Names, workload::Node};

const LOOPBACK: &str = "lo";

/// Where a task's packets reach the host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Door {
    pub(super) device: String,
    pub(super) gateway: Ipv4Addr,
}

#[derive(Default)]
pub(crate) struct Nameservers(Mutex<BTreeMap<(AllocId, Door), Listener>>);

struct Listener {
    port: u16,
    _serving: AbortOnDropHandle<Infallible>,
}

impl Door {
    pub(crate) fn of_allocation(node: &Node, id: AllocId) -> Self {
        Self { device: link::name(id), gateway: node.config.bridge_subnet.gateway() }
    }

    pub(crate) fn of_host() -> Self {
        Self { device: LOOPBACK.to_owned(), gateway: Ipv4Addr::LOCALHOST }
    }

    /// `None` if the device is in another namespace than the agent, or its name can't go in a rule.
    pub(crate) fn of_bridge(device: String, gateway: Ipv4Addr) -> Option<Self> {
        let is_plain = device.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        (is_plain && link::has_device(&device)).then_some(Self { device, gateway })
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.device == LOOPBACK
    }

    /// What a task is told: an address on loopback, or in the block that is reserved and routed nowhere.
    pub(crate) fn nameserver(&self, id: AllocId) -> Ipv4Addr {
        let (base, free_bits) = if self.is_loopback() { ([127, 64, 0, 0], 22) } else { ([240, 0, 0, 0], 27) };
        Ipv4Addr::from_bits(u32::from_be_bytes(base) | id.0.as_fields().0 >> (32 - free_bits))
    }
}

impl Nameservers {
    pub(crate) fn is_open(&self, id: AllocId, door: &Door) -> bool {
        self.lock().contains_key(&(id, door.clone()))
    }

    pub(super) fn close(&self, id: AllocId) {
        self.lock().retain(|(owner, _), _| *owner != id);
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<(AllocId, Door), Listener>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Answers at `door`, until the allocation's network is removed.
pub(crate) async fn open(node: Arc<Node>, id: AllocId, door: Door, names: Names) -> io::Result<()> {
    let turn = node.networks.take(id).await;
    node.layout.create_private_dir(id)?;
    fs::create_dir_all(node.layout.network_dir(id))?;
    // It runs to its end even if the task is stopped meanwhile, so that no step lands after the teardown.
    let work = tokio::spawn(async move {
        let _turn = turn;
        let key = (id, door.clone());
        if !node.nameservers.is_open(id, &door) {
            let sockets = bind(&node, id, &door)?;
            let port = sockets.address().port();
            let _serving = AbortOnDropHandle::new(tokio::spawn(sockets.serve(names)));
            node.nameservers.lock().insert(key.clone(), Listener { port, _serving });
        }
        let doors: Vec<_> = {
            let all = node.nameservers.lock();
            all.iter()
                .filter(|((owner, _), _)| *owner == id)
                .map(|((_, door), it)| (door.clone(), it.port))
                .collect()
        };
        let installed = firewall::lead_to_nameserver(&label(&node.layout, id), id, &doors).await;
        installed.inspect_err(|_| drop(node.nameservers.lock().remove(&key)))
    });
    work.await?
}

/// On the port of the agent before, if that is free: a resolver that is trying again still sends there.
fn bind(node: &Node, id: AllocId, door: &Door) -> io::Result<Sockets> {
    let note = node.layout.network_dir(id).join(format!("dns-{}", door.device));
    let bind = |port| Sockets::bind(SocketAddr::from((door.gateway, port)), Some(&door.device));
    let before = fs::read_to_string(&note).ok().and_then(|port| bind(port.parse().ok()?).ok());
    let sockets = before.map_or_else(|| bind(0), Ok)?;
    fs::write(note, sockets.address().port().to_string()).map(|()| sockets)
}
