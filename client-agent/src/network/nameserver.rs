//! The agent's name server for each allocation, and the rules that lead to it.
//!
//! A resolver can be told only an address, and port 53 may be anyone's: the host's, another agent's or the
//! task's own. So an allocation is given a made-up address, and a rule sends what is asked of that to a port
//! of the agent's. The socket hears only the one device that the allocation is behind.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    fs, io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use drover_dns::Sockets;
use drover_jobspec::runtime::AllocId;
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::{firewall, label, link, see_through};
use crate::{
    host::{layout::Layout, note},
    names::Names,
    workload::Node,
};

const LOOPBACK: &str = "lo";
/// Each door that has been opened, with its port.
const NOTES: &str = "nameservers";

/// Where a task's packets reach the host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
    see_through(turn, async move {
        if !node.nameservers.is_open(id, &door) {
            let sockets = bind(&node.layout, id, &door)?;
            let port = sockets.address().port();
            let _serving = AbortOnDropHandle::new(tokio::spawn(sockets.serve(names)));
            node.nameservers.lock().insert((id, door), Listener { port, _serving });
        }
        install(&node, id).await
    })
    .await
}

/// The doors at which tasks of the allocation have been told to ask, by this agent or one before.
pub(crate) fn promised(layout: &Layout, id: AllocId) -> Vec<Door> {
    notes(layout, id).into_keys().collect()
}

/// The chain of the host's own firewall that would drop what is asked at `door`, if one would.
pub(crate) async fn barrier(door: &Door) -> io::Result<Option<String>> {
    if door.is_loopback() { Ok(None) } else { firewall::closed_input().await }
}

/// Puts back the rules that someone has flushed, or has put others in the way of.
pub(crate) async fn repair(node: &Node) -> io::Result<()> {
    let ids: BTreeSet<_> = node.nameservers.lock().keys().map(|(id, _)| *id).collect();
    if ids.is_empty() {
        return Ok(());
    }
    let is_whole = firewall::survey_nameservers().await?;
    for id in ids.into_iter().filter(|id| !is_whole(&label(&node.layout, *id))) {
        let _turn = node.networks.take(id).await;
        install(node, id).await?;
    }
    Ok(())
}

/// The caller has the network's turn.
async fn install(node: &Node, id: AllocId) -> io::Result<()> {
    let doors: Vec<_> = {
        let all = node.nameservers.lock();
        all.iter()
            .filter(|((owner, _), _)| *owner == id)
            .map(|((_, door), it)| (door.clone(), it.port))
            .collect()
    };
    // With none, its network has been removed meanwhile.
    if doors.is_empty() {
        Ok(())
    } else {
        firewall::lead_to_nameserver(&label(&node.layout, id), id, &doors).await
    }
}

/// On the port of the agent before, if that is free: a resolver that is trying again still sends there.
fn bind(layout: &Layout, id: AllocId, door: &Door) -> io::Result<Sockets> {
    let mut notes = notes(layout, id);
    let bind = |port| Sockets::bind(SocketAddr::from((door.gateway, port)), Some(&door.device));
    let sockets = notes.get(door).and_then(|port| bind(*port).ok()).map_or_else(|| bind(0), Ok)?;
    notes.insert(door.clone(), sockets.address().port());
    note::write(&layout.network_dir(id).join(NOTES), &notes).map(|()| sockets)
}

fn notes(layout: &Layout, id: AllocId) -> BTreeMap<Door, u16> {
    note::read(&layout.network_dir(id).join(NOTES)).unwrap_or_default()
}
