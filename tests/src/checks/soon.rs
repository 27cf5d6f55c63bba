//! The second promise: once faults end, every host runs exactly what is declared, and stays so.

use std::{collections::BTreeMap, time::Duration};

use drover_jobspec::{
    Hook, TaskGroup,
    runtime::{AllocId, Timestamp},
};
use drover_scheduler::Agenda;
use drover_state::{Ages, Command, DeploymentStatus, Gate, JobRecord, Slot, State, Status, Urgency};

use super::{Checked, Failure, ensure, through_snapshot};
use crate::model::{HEARTBEAT_GRACE, Machine, NEW_LEADER_GRACE, World};

const STEP: Duration = Duration::from_secs(5);
/// Two timed-out calls to reconnect, and a script's longest shutdown delay and kill timeout.
const STOP_BOUND: Duration = Duration::from_secs(3 + 3 + 2 + 5 + 1);
/// A dead node's grace, and then a script's longest reschedule delay and two of its rollouts.
const SETTLE_BOUND: Duration = NEW_LEADER_GRACE.saturating_add(Duration::from_secs(40 + 2 * 90));
/// Longer than any late message takes, and than a silent node stays ready.
const STAYS_FOR: Duration = HEARTBEAT_GRACE.saturating_add(Duration::from_secs(10));

impl World {
    /// Waits, with no nudge, until the jobs, the records and the hosts agree and go on agreeing.
    pub(crate) fn settle(&mut self) -> Checked {
        let deadline = self.time.now + SETTLE_BOUND + STAYS_FOR;
        let (mut unwanted, mut quiet_since) = (BTreeMap::new(), self.time.now);
        let mut index = self.servers.state.tables().jobs;
        while self.time.now.since(quiet_since) < STAYS_FOR {
            self.wait(STEP)?;
            self.check_stops(&mut unwanted)?;
            let was = std::mem::replace(&mut index, self.servers.state.tables().jobs);
            let disagreement =
                self.disagreement().or_else(|| (was != index).then(|| "the log goes on growing".into()));
            if let Some(disagreement) = disagreement {
                ensure(self.time.now < deadline, || Failure::Unsettled(disagreement))?;
                quiet_since = self.time.now;
            }
        }
        let state = through_snapshot(&self.servers.state)?;
        let second_pass = Agenda::new(&state).round(&state, self.time.now, 0);
        let has_intents = matches!(&second_pass, Some(Command::Schedule(plans)) if plans.iter().any(|it| !it.intents.is_empty()));
        ensure(!has_intents, || Failure::Unsettled(format!("a fresh pass plans {second_pass:?}")))
    }

    /// Purges every job and collects. Nothing at all may be left.
    pub(crate) fn clear_out(&mut self) -> Checked {
        let names: Vec<_> = self.servers.state.jobs().map(|job| job.name.clone()).collect();
        for job in names {
            self.servers
                .request(Command::Stop { job, purge: true, urgency: Urgency::Graceful }, &mut self.time)?
                .ok();
        }
        self.wait(STOP_BOUND)?;
        self.servers.collect(&Ages::default(), &mut self.time);
        self.wait(Duration::from_secs(1))?;

        let state = &self.servers.state;
        let leftovers = [
            ("jobs", state.jobs().count()),
            ("allocations", state.allocations("").count()),
            ("deployments", state.deployments("").count()),
            ("evaluations", state.evaluations("").count()),
            ("services", state.services().count()),
            ("down nodes", state.nodes().filter(|node| !node.is_ready()).count()),
            ("folders", self.survivors().map(|machine| machine.host.allocations.len()).sum()),
        ];
        let leftover = leftovers.into_iter().find(|(_, count)| *count > 0);
        leftover.map_or(Ok(()), |(kind, count)| Err(Failure::LeftBehind(format!("{count} {kind}"))))
    }

    fn survivors(&self) -> impl Iterator<Item = &Machine> {
        self.machines.iter().filter(|machine| !machine.is_destroyed)
    }

    /// `unwanted` remembers since when each process has been seen without being wanted.
    fn check_stops(&self, unwanted: &mut BTreeMap<AllocId, Timestamp>) -> Checked {
        for machine in self.survivors() {
            for (&id, tasks) in &machine.host.allocations {
                let is_wanted = self
                    .servers
                    .state
                    .allocation(id)
                    .is_some_and(|it| it.is_wanted() && it.node == machine.node);
                if !is_wanted && tasks.values().any(|run| run.is_alive()) {
                    let since = *unwanted.entry(id).or_insert(self.time.now);
                    ensure(self.time.now.since(since) <= STOP_BOUND, || Failure::StopTooSlow(id))?;
                }
            }
        }
        Ok(())
    }

    fn disagreement(&self) -> Option<String> {
        let state = &self.servers.state;
        let ready = state.nodes().filter(|node| node.is_ready()).count();
        if ready != self.survivors().count() {
            return Some(format!("{ready} nodes are ready"));
        }
        let on_hosts = self.survivors().find_map(|machine| host_disagreement(state, machine));
        on_hosts.or_else(|| state.jobs().find_map(|job| job_disagreement(state, job)))
    }
}

fn host_disagreement(state: &State, machine: &Machine) -> Option<String> {
    let name = &machine.fingerprint.name;
    if !state.node(machine.node).is_some_and(|node| node.is_ready()) {
        return Some(format!("{name} is not ready"));
    }
    for (id, tasks) in &machine.host.allocations {
        let Some(allocation) = state.allocation(*id).filter(|it| it.node == machine.node) else {
            return Some(format!("{name} has the folder of {id:?}"));
        };
        if !allocation.is_wanted() && tasks.values().any(|run| run.is_alive() || run.cgroup) {
            return Some(format!("{name} has a process or cgroup of {id:?}"));
        }
    }
    for allocation in state.allocations_on(machine.node).filter(|allocation| !allocation.has_ended()) {
        let (id, group) = (allocation.id(), state.spec(allocation.spec)?.group(&allocation.placement.group)?);
        let mut lasting = group.tasks.iter().filter(|it| it.is_sidecar() || it.hook().is_none());
        let runs = lasting
            .all(|task| machine.host.run(id, &task.name).is_some_and(|run| run.main && run.supervisor));
        let has_poststop_run = (group.tasks.iter())
            .any(|task| task.hook() == Some(&Hook::Poststop) && machine.host.run(id, &task.name).is_some());
        if !(runs && allocation.is_wanted() && allocation.status == Status::Running) || has_poststop_run {
            return Some(format!("{id:?} is live, and not wanted and running on {name}"));
        }
        if state.services_of(id).iter().filter(|instance| instance.passing).count()
            != group.all_services().count()
        {
            return Some(format!("{id:?} runs, and its services are not all listed as passing"));
        }
    }
    None
}

fn job_disagreement(state: &State, job: &JobRecord) -> Option<String> {
    let name = &job.name.id;
    if job.purged {
        return Some(format!("{name} is purged and still there"));
    }
    // Only a person can move on a deployment that is paused, or whose canaries are all healthy.
    if job
        .active_deployment()
        .is_some_and(|it| it.status == DeploymentStatus::Running && it.deadline().is_some())
    {
        return Some(format!("the deployment of {name} has not ended"));
    }
    job.spec().task_groups.iter().find_map(|group| {
        let number = (0..job.count(&group.name)).find(|number| {
            let slot = job.slot(&group.name, *number).cloned().unwrap_or_default();
            !is_as_declared(state, job, group, &slot)
        })?;
        Some(format!("{name}.{}[{number}] is not as declared, for no reason", group.name))
    })
}

/// The slot runs the current version, or there is a reason why not that an operator can see.
fn is_as_declared(state: &State, job: &JobRecord, group: &TaskGroup, slot: &Slot) -> bool {
    let is_held_back = match job.gate(&group.name) {
        Gate::Open => job.unplaced.contains_key(&group.name),
        // With no progress deadline, a rollout waits for room or health without end.
        Gate::Rolling => group.update.progress_deadline.is_zero(),
        Gate::Canaries(_) | Gate::Halted | Gate::Shut => true,
    };
    let version = slot.version.unwrap_or(job.current.version);
    if slot.main.holder().is_some() {
        return version == job.current.version || is_held_back;
    }
    let Some((spec, group)) = job.group_spec(version, &group.name) else { return false };
    let has_given_up = slot.main.vacancy().is_some_and(|vacancy| {
        let policy = &group.reschedule_policy;
        vacancy.failed_at.is_some()
            && !policy.unlimited
            && vacancy.attempts.len() >= policy.attempts() as usize
    });
    let fits = state
        .nodes()
        .filter(|it| it.is_ready() && spec.allows_datacenter(&it.fingerprint.datacenter))
        .any(|node| {
            let usage = state.usage(node.id);
            node.fingerprint.capacity.holds(usage.room.plus(group.room()))
                && !group.ports().filter_map(|port| port.value).any(|port| usage.has_port(port))
        });
    let is_unopened = slot.version.is_none() && !matches!(job.gate(&group.name), Gate::Open | Gate::Rolling);
    has_given_up || is_unopened || (!fits && job.unplaced.contains_key(&group.name))
}
