//! Why work fits nowhere, in words.

use std::cmp::Reverse;

use drover_jobspec::runtime::Room;
use drover_state::{NearMiss, Obstacle, Shortfall};

use super::words::counted;

pub fn describe_shortfall(group: &str, Shortfall { allocations, obstacles, nearest }: &Shortfall) -> String {
    let what = format!("{} of {group} can't be placed", counted(*allocations as usize, "allocation"));
    if obstacles.is_empty() {
        return format!("{what}: no node is ready. Start an agent.");
    }
    let mut obstacles: Vec<_> = obstacles.iter().collect();
    obstacles.sort_by_key(|(_, nodes)| Reverse(*nodes));
    let causes: Vec<String> =
        obstacles.into_iter().map(|(obstacle, nodes)| cause(obstacle, *nodes)).collect();
    let nearest = nearest.as_ref().map(nearest_miss).unwrap_or_default();
    format!("{what}: {}.{nearest}", causes.join("; "))
}

fn cause(obstacle: &Obstacle, nodes: u32) -> String {
    let (is, has, s) = if nodes == 1 { ("is", "has", "s") } else { ("are", "have", "") };
    let what = match obstacle {
        Obstacle::Pool(pool) => format!("{is} in node pool {pool}, which is not the job's"),
        Obstacle::Datacenter(name) => format!("{is} in datacenter {name}, which the job doesn't name"),
        Obstacle::Draining => format!("{is} draining"),
        Obstacle::Ineligible => format!("{is} not eligible for new work"),
        Obstacle::MissingDriver(driver) if driver == "raw_exec" => {
            format!("lack{s} the raw_exec driver (start the agent with --raw-exec)")
        }
        Obstacle::MissingDriver(driver) => format!("lack{s} the {driver} driver"),
        Obstacle::NoBridge => "can't make a bridge network (the agent needs root, `ip` and `nft`)".to_owned(),
        Obstacle::Constraint(constraint) => format!("fail{s} the constraint {constraint}"),
        Obstacle::MissingVolume(volume) => format!("lack{s} the host volume {volume}"),
        Obstacle::ReadOnlyVolume(volume) => format!("{has} the host volume {volume} only for reading"),
        Obstacle::MissingNetwork(network) => format!("lack{s} the host network {network}"),
        Obstacle::DistinctHosts => format!("{has} an allocation already (distinct_hosts)"),
        Obstacle::DistinctProperty(attribute) => {
            format!("{has} a value of {attribute} that is used up, or none (distinct_property)")
        }
        Obstacle::Cpu => format!("{has} too little cpu free"),
        Obstacle::Memory => format!("{has} too little memory free"),
        Obstacle::Disk => format!("{has} too little disk free"),
        Obstacle::PortTaken(port) => format!("{has} port {port} taken"),
        Obstacle::NoDynamicPort => format!("{has} no dynamic port left"),
        Obstacle::MakingRoom => "will have room once what is stopping there has stopped".to_owned(),
    };
    format!("{} {what}", counted(nodes as usize, "node"))
}

fn nearest_miss(NearMiss { node_name, lacks: Room { cpu_mhz, memory_mb, disk_mb } }: &NearMiss) -> String {
    let amounts = [(cpu_mhz, "MHz of cpu"), (memory_mb, "MB of memory"), (disk_mb, "MB of disk")];
    let lacking = amounts
        .into_iter()
        .filter(|(amount, _)| **amount > 0)
        .map(|(amount, unit)| format!("{amount} {unit}"));
    format!(" The nearest miss, {node_name}, lacks {}.", lacking.collect::<Vec<_>>().join(" and "))
}
