//! A network of its own for an allocation: a namespace, a link to the host, and firewall rules.
//!
//! Each allocation is routed by itself, and no bridge device is shared. So the kernel's routing table hands
//! out addresses, among all the agents on a host, and the last allocation leaves nothing to clear away.
//! A container outside such a network still has a name server, and so rules.
//! Every part carries the label `drover-OWNER-ALLOCATION`.

mod firewall;
mod link;
pub(crate) mod nameserver;
mod programs;
mod subnet;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    net::Ipv4Addr,
    os::fd::AsRawFd,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use drover_jobspec::{Driver, driver::DockerConfig, runtime::AllocId};
use drover_proto::agent::Fixture;
pub(crate) use programs::socket_in;
use rustix::mount::mount_bind;
pub use subnet::Subnet;
use tokio::sync::OwnedMutexGuard;

use crate::{
    host::{
        folder::{Folder, remove_tree},
        layout::Layout,
    },
    workload::{Node, Workload},
};

const NAMESPACE: &str = "namespace";
/// Written last, so a network that has it is whole.
const ADDRESS: &str = "address";
/// Made before the holder is, and then given its id.
const HOLDER: &str = "holder";

/// Lets one thing at a time happen to each allocation's network.
#[derive(Default)]
pub(crate) struct Turns(Mutex<BTreeMap<AllocId, Weak<tokio::sync::Mutex<()>>>>);

pub(crate) struct Network {
    /// The container whose namespace it is, if any task is a container.
    pub holder: Option<String>,
    /// Any task that was running is left in the one before.
    pub is_new: bool,
}

pub(crate) fn is_possible() -> bool {
    let may_configure = rustix::fs::access(link::FORWARDING, rustix::fs::Access::WRITE_OK).is_ok();
    may_configure && programs::find("ip").is_some() && programs::find("nft").is_some()
}

pub(crate) fn namespace_file(layout: &Layout, id: AllocId) -> PathBuf {
    layout.network_dir(id).join(NAMESPACE)
}

pub(crate) fn has_namespace(layout: &Layout, id: AllocId) -> bool {
    Folder::open(&layout.network_dir(id)).is_ok_and(|folder| folder.has_mount(NAMESPACE))
}

pub(crate) fn address_of(layout: &Layout, id: AllocId) -> Option<Ipv4Addr> {
    fs::read_to_string(layout.network_dir(id).join(ADDRESS)).ok()?.parse().ok()
}

/// Makes the network of a task's allocation, unless it is whole.
pub(crate) async fn ensure(workload: Workload) -> io::Result<Network> {
    let turn = workload.node.networks.take(workload.id()).await;
    see_through(turn, async move {
        match whole(&workload).await? {
            Some(network) => Ok(network),
            None => build(&workload).await,
        }
    })
    .await
}

/// Needs only the id. What is already gone counts as removed.
pub(crate) async fn remove(node: &Node, id: AllocId) -> io::Result<()> {
    let _turn = node.networks.take(id).await;
    tear_down(node, id).await
}

/// What the kernel has of this agent's networks, whatever the data folder says.
pub(crate) async fn survey(layout: &Layout) -> io::Result<Vec<(AllocId, Fixture)>> {
    if !is_possible() {
        return Ok(Vec::new());
    }
    let prefix = format!("drover-{}-", layout.owner);
    let listings = [(link::list().await?, Fixture::Link), (firewall::list().await?, Fixture::Rules)];
    let ids = |text: &str| {
        text.split(&prefix).skip(1).filter_map(|rest| rest.get(..36)?.parse().ok()).collect::<Vec<_>>()
    };
    Ok(listings.iter().flat_map(|(text, kind)| ids(text).into_iter().map(|id| (id, *kind))).collect())
}

/// The work keeps its turn to its end, even if its task is stopped meanwhile. So no step lands after the teardown.
async fn see_through<T: Send + 'static>(
    turn: OwnedMutexGuard<()>,
    work: impl Future<Output = io::Result<T>> + Send + 'static,
) -> io::Result<T> {
    let held = async move {
        let _turn = turn;
        work.await
    };
    tokio::spawn(held).await?
}

async fn whole(workload: &Workload) -> io::Result<Option<Network>> {
    let (layout, id) = (&workload.node.layout, workload.id());
    let Some(address) = address_of(layout, id).filter(|_| has_namespace(layout, id) && link::exists(id))
    else {
        return Ok(None);
    };
    let holder = fs::read_to_string(layout.network_dir(id).join(HOLDER)).ok();
    if let Some((holder, docker)) = holder.as_ref().zip(workload.node.docker.as_ref())
        && docker.network_of(holder).await.map_err(io::Error::other)?.is_none()
    {
        return Ok(None);
    }
    // Someone may have flushed them.
    firewall::install(&label(layout, id), workload, address).await?;
    Ok(Some(Network { holder, is_new: false }))
}

async fn build(workload: &Workload) -> io::Result<Network> {
    let (node, id) = (&*workload.node, workload.id());
    let (folder, label) = (node.layout.network_dir(id), label(&node.layout, id));
    if folder.exists() {
        tear_down(node, id).await?;
    }
    node.layout.create_private_dir(id)?;
    fs::create_dir(&folder)?;
    let has_container = workload.group().tasks.iter().any(|task| Driver::of(task) == Some(Driver::Docker));
    let (holder, namespace) = match node.docker.as_ref().filter(|_| has_container) {
        None => (None, programs::new_namespace()?),
        Some(docker) => {
            // Asked first, so that a daemon that is down is not waited for in the teardown.
            docker.list(&node.layout.owner).await.map_err(io::Error::other)?;
            fs::write(folder.join(HOLDER), "")?;
            let holder = docker
                .start_holder(&node.layout.owner, id, hostname(workload))
                .await
                .map_err(io::Error::other)?;
            fs::write(folder.join(HOLDER), &holder)?;
            let namespace = docker.network_of(&holder).await.map_err(io::Error::other)?;
            (
                Some(holder),
                namespace.ok_or_else(|| io::Error::other("the container that holds it has exited"))?,
            )
        }
    };
    let file = folder.join(NAMESPACE);
    File::create(&file)?;
    mount_bind(format!("/proc/self/fd/{}", namespace.as_raw_fd()), &file)?;
    let address = link::create(id, &label, &file, node.config.bridge_subnet).await?;
    firewall::install(&label, workload, address).await?;
    fs::write(folder.join(ADDRESS), address.to_string())?;
    Ok(Network { holder, is_new: true })
}

async fn tear_down(node: &Node, id: AllocId) -> io::Result<()> {
    let folder = node.layout.network_dir(id);
    node.nameservers.close(id);
    if is_possible() {
        link::remove(id).await?;
        firewall::remove(&label(&node.layout, id)).await?;
    }
    let had_holder = folder.join(HOLDER).exists();
    if let Some(docker) = node.docker.as_ref().filter(|_| had_holder || !folder.exists()) {
        let removed = docker.remove_holder(&node.layout.owner, id).await;
        // If the folder was lost, the daemon's list will tell of a holder once it is back.
        removed.or_else(|error| if had_holder { Err(io::Error::other(error)) } else { Ok(()) })?;
    }
    remove_tree(&folder)
}

/// The `network` block's, or else a container's: they all share it.
fn hostname(workload: &Workload) -> String {
    let (group, environment) = (workload.group(), workload.environment(&Default::default()));
    let fill = |text: &str| environment.interpolate(text);
    let own = group.bridge().map(|network| fill(&network.hostname)).filter(|name| !name.is_empty());
    let of_task = || group.tasks.iter().find_map(|task| DockerConfig::of(task, &fill).ok()?.network.hostname);
    own.or_else(of_task).unwrap_or_else(|| workload.id().short())
}

fn label(layout: &Layout, id: AllocId) -> String {
    format!("drover-{}-{id}", layout.owner)
}

impl Turns {
    async fn take(&self, id: AllocId) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(&id).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(id, Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }
}
