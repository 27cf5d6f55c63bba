//! The first promise, as code: at every index, every record has a living owner.
//!
//! This only checks. It reads the records afresh and shares no logic with `apply`.

use std::collections::BTreeSet;

use drover_jobspec::runtime::{AllocId, DeploymentId, Incarnation, NodeId};

use crate::{Allocation, EvaluationStatus, Group, JobRecord, Seat, Slot, SlotId, State, Status, Usage};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("service {0:?} names {1:?}, which is not wanted and running")]
    OrphanService(String, AllocId),
    #[error("variable {0:?} has no namespace")]
    OrphanVariable(String),
    #[error("{0:?} has no job, or no version of it")]
    OrphanAllocation(AllocId),
    #[error("{0:?} is live on a node that is down or gone")]
    LiveWithoutNode(AllocId),
    #[error("{0:?} is live and has no seat")]
    Unseated(AllocId),
    #[error("{0:?} holds a seat that is not its own, or has ended")]
    WrongHolder(AllocId),
    #[error("{0:?} is wanted, and neither its slot nor a deployment asks for it")]
    Undeclared(AllocId),
    #[error("{0:?} is active, and not the rollout of its job's current version")]
    OrphanDeployment(DeploymentId),
    #[error("{0:?} has a count of healthy allocations that is not true")]
    WrongHealthyCount(DeploymentId),
    #[error("job {0} has no namespace, or has outlived its parent")]
    OrphanJob(Incarnation),
    #[error("job {0} was purged and has ended, or still has history")]
    PurgedJobLingers(Incarnation),
    #[error("job {0} has a slot beyond its count, or at a version it lacks")]
    StraySlot(Incarnation),
    #[error("job {0} has totals that are not true")]
    WrongTally(Incarnation),
    #[error("job {0} does not have one blocked evaluation exactly while work is unplaced")]
    WrongBlocked(Incarnation),
    #[error("{0:?} has given out a port twice, or its usage is not the sum of its allocations")]
    WrongUsage(NodeId),
}

type Checked = Result<(), Violation>;

fn ensure(holds: bool, violation: Violation) -> Checked {
    if holds { Ok(()) } else { Err(violation) }
}

impl State {
    pub fn check_invariants(&self) -> Checked {
        for (service, listing) in self.services() {
            for id in listing.instances().map(|instance| instance.allocation) {
                if !self.allocation(id).is_some_and(|it| it.stop.is_none() && it.status == Status::Running) {
                    return Err(Violation::OrphanService(service.name.clone(), id));
                }
            }
        }
        if let Some(name) = self.variables.keys().find(|name| self.namespace(&name.namespace).is_none()) {
            return Err(Violation::OrphanVariable(name.path.clone()));
        }
        self.allocations.values().try_for_each(|allocation| self.check_allocation(allocation))?;
        self.jobs().try_for_each(|job| self.check_job(job))?;
        self.nodes().try_for_each(|node| self.check_usage(node.id))
    }

    fn check_allocation(&self, allocation: &Allocation) -> Checked {
        let (id, placement) = (allocation.id(), &allocation.placement);
        let job = self.job(allocation.spec.job).ok_or(Violation::OrphanAllocation(id))?;
        ensure(
            job.group_spec(allocation.spec.version, &placement.group).is_some(),
            Violation::OrphanAllocation(id),
        )?;
        if allocation.has_ended() {
            return Ok(());
        }
        let may_return = allocation.status == Status::Unknown && allocation.stop.is_none();
        let has_node = self.node(allocation.node).is_some_and(|node| node.is_ready() || may_return);
        ensure(has_node, Violation::LiveWithoutNode(id))?;
        let slot = job.slot(&placement.group, allocation.slot).ok_or(Violation::Unseated(id))?;
        let seat = if allocation.stop.is_some() { Seat::Leaving(id) } else { Seat::Held(id) };
        let is_declared = match [slot.main == seat, slot.second == seat, slot.away == Some(id)] {
            [true, false, false] => slot.version == Some(allocation.spec.version) && !allocation.is_canary(),
            [false, true, false] => job.active_deployment().is_some_and(|deployment| {
                let rollout = deployment.groups.get(&placement.group);
                allocation.is_on_trial_in(deployment.id)
                    && rollout.is_some_and(|it| !it.promoted && placement.slot < it.desired_canaries)
            }),
            [false, false, true] => may_return && slot.version.is_some(),
            _ => return Err(Violation::Unseated(id)),
        };
        ensure(is_declared || allocation.stop.is_some(), Violation::Undeclared(id))
    }

    fn check_job(&self, job: &JobRecord) -> Checked {
        let incarnation = job.incarnation;
        let has_parent =
            job.parent.is_none_or(|parent| self.job(parent).is_some_and(|it| job.purged || !it.purged));
        ensure(
            self.namespace(&job.name.namespace).is_some() && has_parent,
            Violation::OrphanJob(incarnation),
        )?;
        if job.purged {
            let has_history =
                !(job.history.is_empty() && job.deployments.is_empty() && job.evaluations.is_empty());
            let is_stopping = job.current.stopped && (job.live_count() > 0 || !job.children.is_empty());
            ensure(is_stopping && !has_history, Violation::PurgedJobLingers(incarnation))?;
        }
        let blocked = job.evaluations.iter().filter(|it| it.status == EvaluationStatus::Blocked).count();
        ensure(blocked == usize::from(!job.unplaced.is_empty()), Violation::WrongBlocked(incarnation))?;

        for deployment in job.deployments.iter().filter(|deployment| deployment.is_active()) {
            let is_current = job.active_deployment().is_some_and(|active| active.id == deployment.id)
                && deployment.spec == job.spec_key();
            ensure(is_current && !job.current.stopped, Violation::OrphanDeployment(deployment.id))?;
            for (name, rollout) in &deployment.groups {
                let proof = self
                    .allocations_of(job)
                    .filter(|it| it.placement.group == *name && it.proves(deployment.id));
                ensure(
                    proof.count() == rollout.healthy as usize,
                    Violation::WrongHealthyCount(deployment.id),
                )?;
            }
        }
        job.groups.iter().try_for_each(|(name, group)| self.check_group(job, name, group))
    }

    fn check_group(&self, job: &JobRecord, name: &str, group: &Group) -> Checked {
        let (mut pending, mut running, mut unknown) = (0, 0, 0);
        for (&position, slot) in &group.slots {
            let is_asked_for = |version| {
                position.number() < job.count(name)
                    && matches!(position, SlotId::Node(_)) == job.spec().is_per_node()
                    && job.group_spec(version, name).is_some()
            };
            let is_stray = *slot == Slot::default() || !slot.version.is_none_or(is_asked_for);
            ensure(!is_stray, Violation::StraySlot(job.incarnation))?;
            for id in slot.holders() {
                let own = self.allocation(id).filter(|it| {
                    (it.spec.job, it.placement.group.as_str(), it.slot) == (job.incarnation, name, position)
                });
                match own.map(|it| it.status) {
                    Some(Status::Pending) => pending += 1,
                    Some(Status::Running) => running += 1,
                    Some(Status::Unknown) => unknown += 1,
                    _ => return Err(Violation::WrongHolder(id)),
                }
            }
        }
        ensure(
            (group.tally.pending, group.tally.running, group.tally.unknown) == (pending, running, unknown),
            Violation::WrongTally(job.incarnation),
        )
    }

    fn check_usage(&self, node: NodeId) -> Checked {
        let (mut usage, mut ports) = (Usage::default(), BTreeSet::new());
        for allocation in self.allocations_on(node).filter(|allocation| !allocation.has_ended()) {
            let is_exclusive =
                allocation.placement.ports.iter().all(|port| ports.insert((port.address, port.value)));
            ensure(is_exclusive, Violation::WrongUsage(node))?;
            usage.take(allocation.room, &allocation.placement.ports);
        }
        ensure(usage == self.usage(node), Violation::WrongUsage(node))
    }
}
