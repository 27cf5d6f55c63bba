//! The pair of veth devices between the host and one allocation.

use std::{
    fs::{self, File},
    io,
    net::Ipv4Addr,
    os::unix::net::UnixDatagram,
    path::Path,
};

use drover_jobspec::runtime::AllocId;
use rustix::net::netdevice::name_to_index;

use super::{
    Subnet,
    programs::{run, run_in},
};

pub(super) const FORWARDING: &str = "/proc/sys/net/ipv4/ip_forward";
pub(super) const PREFIX: &str = "drv";
/// How often another agent may take an address just as we choose it.
const MAX_COLLISIONS: usize = 16;

/// The kernel takes 15 characters.
pub(super) fn name(id: AllocId) -> String {
    format!("{PREFIX}{:012x}", id.0.as_u128() >> 80)
}

pub(super) fn exists(id: AllocId) -> bool {
    has_device(&name(id))
}

pub(super) fn has_device(name: &str) -> bool {
    UnixDatagram::unbound().is_ok_and(|socket| name_to_index(socket, name).is_ok())
}

pub(super) async fn list() -> io::Result<String> {
    run("ip", &["link", "show", "type", "veth"], "").await
}

/// Returns the allocation's address.
pub(super) async fn create(
    id: AllocId,
    label: &str,
    namespace: &Path,
    subnet: Subnet,
) -> io::Result<Ipv4Addr> {
    let (name, gateway, inner) = (name(id), subnet.gateway(), namespace.to_string_lossy());
    if fs::read_to_string(FORWARDING)?.trim() != "1" {
        fs::write(FORWARDING, "1")?;
    }
    run("ip", &["link", "add", &name, "type", "veth", "peer", "name", "eth0", "netns", &inner], "").await?;
    run(
        "ip",
        &["-batch", "-"],
        &format!("link set {name} alias {label} up\naddress add {gateway}/32 dev {name}\n"),
    )
    .await?;
    let address = claim(&name, subnet, id.0.as_fields().0).await?;
    let inside = format!(
        "link set lo up\nlink set eth0 up\naddress add {address} peer {gateway} dev eth0\n\
         route add default via {gateway}\n"
    );
    run_in(&File::open(namespace)?, "ip", &["-batch", "-"], &inside).await?;
    Ok(address)
}

/// The kernel refuses a second route to one address.
async fn claim(name: &str, subnet: Subnet, seed: u32) -> io::Result<Ipv4Addr> {
    let routes = fs::read_to_string("/proc/net/route")?;
    let is_free =
        |address: &Ipv4Addr| !routes.contains(&format!("\t{:08X}\t", u32::from_ne_bytes(address.octets())));
    let mut outcome = Err(io::Error::other("every address of --bridge-subnet is taken"));
    for address in subnet.addresses(seed).filter(is_free).take(MAX_COLLISIONS).collect::<Vec<_>>() {
        outcome =
            run("ip", &["route", "add", &format!("{address}/32"), "dev", name], "").await.map(|_| address);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

/// Lets a port on the host's loopback be mapped through this link.
pub(super) fn carry_loopback(id: AllocId) -> io::Result<()> {
    fs::write(format!("/proc/sys/net/ipv4/conf/{}/route_localnet", name(id)), "1")
}

/// Its address and route go with it.
pub(super) async fn remove(id: AllocId) -> io::Result<()> {
    let removed =
        if exists(id) { run("ip", &["link", "delete", &name(id)], "").await.map(drop) } else { Ok(()) };
    // The kernel removes it too, once its namespace has gone.
    removed.or_else(|error| if exists(id) { Err(error) } else { Ok(()) })
}
