//! The world in a few lines: what is declared, what is listed, and what is on each host.
//!
//! Allocations are `a1`, `a2`... in the order of their making, so a replacement shows as a new name.

use std::fmt::{self, Display, Formatter};

use drover_jobspec::runtime::AllocId;
use drover_state::{Deployment, DeploymentStatus, JobRecord, Retry, Seat, SlotId};

use crate::model::{Machine, World};

impl Display for World {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let state = &self.servers.state;
        for job in state.jobs() {
            self.write_job(f, job)?;
        }
        for (service, listing) in state.services() {
            let instances = listing.instances().map(|instance| {
                let notes = instance
                    .tags
                    .iter()
                    .map(String::as_str)
                    .chain((!instance.is_healthy()).then_some("failing"));
                (instance.allocation, notes.flat_map(|note| ["/", note]).collect())
            });
            writeln!(f, "service {}: {}", service.name, self.list(instances))?;
        }
        self.machines.iter().try_for_each(|machine| self.write_host(f, machine))
    }
}

impl World {
    fn write_job(&self, f: &mut Formatter<'_>, job: &JobRecord) -> fmt::Result {
        let standing = [
            (job.purged, ", purged"),
            (job.current.stopped && !job.purged, ", stopped"),
            (job.finished.is_some(), ", finished"),
        ];
        write!(f, "job {} v{}", job.name.id, job.current.version)?;
        standing.into_iter().filter(|(holds, _)| *holds).try_for_each(|(_, word)| f.write_str(word))?;
        let ended =
            self.servers.state.allocations_of(job).filter(|allocation| allocation.has_ended()).count();
        if ended > 0 {
            write!(f, ", {ended} ended")?;
        }
        writeln!(f)?;
        let recent = job.deployments.iter().rev().take(2).rev();
        for deployment in
            recent.filter(|it| it.status != DeploymentStatus::Successful || it.spec == job.spec_key())
        {
            write_deployment(f, deployment)?;
        }
        for (name, group) in &job.groups {
            let mut slots: Vec<_> =
                group.slots.iter().map(|(id, slot)| (self.slot_name(*id), slot)).collect();
            slots.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
            for (number, slot) in slots {
                let away = slot.away.map_or(Seat::Empty, Seat::Held);
                let seats =
                    [(&slot.main, slot.version), (&away, None), (&slot.second, Some(job.current.version))];
                let seats = seats.into_iter().filter_map(|(seat, version)| {
                    let policy =
                        version.and_then(|it| job.group_spec(it, name)).map(|(_, it)| &it.reschedule_policy);
                    self.seat(seat, seat.vacancy().zip(policy).map(|(vacancy, policy)| vacancy.retry(policy)))
                });
                writeln!(f, "  {name}[{number}] {}", seats.collect::<Vec<_>>().join(" + "))?;
            }
        }
        for (group, shortfall) in &job.unplaced {
            writeln!(f, "  {group}: {} unplaced {:?}", shortfall.allocations, shortfall.obstacles)?;
        }
        Ok(())
    }

    fn seat(&self, seat: &Seat, retry: Option<Retry>) -> Option<String> {
        if *seat == Seat::Finished {
            return Some("finished".into());
        }
        let Some(holder) = seat.holder().and_then(|id| self.servers.state.allocation(id)) else {
            return Some(match retry? {
                Retry::At(at) if at > self.time.now => {
                    format!("vacant, retry in {:.0}s", at.since(self.time.now).as_secs_f64())
                }
                Retry::At(_) | Retry::Now => "vacant".into(),
                Retry::Never => "vacant, no retries left".into(),
            });
        };
        let notes = [
            (holder.is_canary(), " canary"),
            (holder.is_unhealthy(), " unhealthy"),
            (holder.placement.inherits.is_some(), " with its disk"),
            (holder.placement.ports.iter().any(|port| port.address.is_some()), " on its host network"),
        ];
        let notes: String = notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note).collect();
        let status = if holder.is_wanted() {
            format!("{:?}", holder.status).to_lowercase()
        } else {
            "stopping".into()
        };
        Some(format!(
            "a{} v{} {status} on {}{notes}",
            self.serial(holder.id()),
            holder.spec.version,
            holder.node_name
        ))
    }

    fn write_host(&self, f: &mut Formatter<'_>, machine: &Machine) -> fmt::Result {
        let standing = match self.servers.state.node(machine.node) {
            Some(node) if node.is_ready() && node.active_drain().is_some() => " (draining)",
            Some(node) if node.is_ready() && !node.eligible => " (ineligible)",
            Some(node) if node.is_ready() => "",
            Some(node) if self.servers.state.is_disconnected(node) => " (disconnected)",
            Some(_) => " (down)",
            None => " (unknown)",
        };
        write!(f, "host {}{standing}: ", machine.fingerprint.name)?;
        let (running, idle): (Vec<_>, Vec<_>) =
            machine.host.allocations.iter().partition(|(_, tasks)| tasks.values().any(|run| run.is_alive()));
        let names = |ids: Vec<(&AllocId, _)>| self.list(ids.into_iter().map(|(id, _)| (*id, String::new())));
        match (names(running).as_str(), names(idle).as_str()) {
            _ if machine.is_destroyed => writeln!(f, "destroyed"),
            ("", "") => writeln!(f, "clean"),
            (running, "") => writeln!(f, "runs {running}"),
            ("", idle) => writeln!(f, "folders of {idle}"),
            (running, idle) => writeln!(f, "runs {running}; folders of {idle}"),
        }
    }

    fn list(&self, items: impl Iterator<Item = (AllocId, String)>) -> String {
        let mut items: Vec<_> = items.map(|(id, note)| (self.serial(id), note)).collect();
        items.sort();
        items.iter().map(|(serial, note)| format!("a{serial}{note}")).collect::<Vec<_>>().join(" ")
    }

    fn slot_name(&self, id: SlotId) -> String {
        let SlotId::Node(node) = id else { return id.number().to_string() };
        self.machines
            .iter()
            .find(|machine| machine.node == node)
            .map_or("gone".into(), |it| it.fingerprint.name.clone())
    }

    fn serial(&self, id: AllocId) -> usize {
        self.servers.serials.get(&id).copied().unwrap_or(0)
    }
}

fn write_deployment(f: &mut Formatter<'_>, deployment: &Deployment) -> fmt::Result {
    write!(f, "  deployment v{} ", deployment.spec.version)?;
    match deployment.status {
        DeploymentStatus::Failed { cause, reverted_to: None } => write!(f, "failed ({cause:?})")?,
        DeploymentStatus::Failed { cause, reverted_to: Some(to) } => {
            write!(f, "failed ({cause:?}), back to v{to}")?
        }
        DeploymentStatus::Cancelled(cause) => write!(f, "cancelled ({cause:?})")?,
        status => f.write_str(&format!("{status:?}").to_lowercase())?,
    }
    for (name, group) in deployment.groups.iter().filter(|_| deployment.is_active()) {
        let waits = if group.needs_promotion() && group.is_satisfied() { ", awaits promotion" } else { "" };
        write!(f, "; {name} {}/{} healthy{waits}", group.healthy, group.desired_total)?;
    }
    writeln!(f)
}
