//! System and sysbatch jobs, which have a slot on every node that suits them.

use drover_jobspec::runtime::{NodeId, Version};
use drover_state::{Gate, Intent, Node, Obstacle, Role, Seat, Slot, SlotId};

use super::{GroupPass, filling::is_closed};
use crate::placer::Spot;

impl GroupPass<'_, '_> {
    pub(super) fn leave_unsuitable_nodes(&mut self) {
        if !self.job.spec().is_per_node() {
            return;
        }
        for (&id, slot) in &self.group.slots {
            if let (SlotId::Node(node), Some(version)) = (id, slot.version)
                && !self.belongs_on(self.round.state.node(node), slot, version)
            {
                self.emptied.insert(id);
                self.intend(id, Intent::Close);
            }
        }
    }

    fn belongs_on(&mut self, node: Option<&Node>, slot: &Slot, version: Version) -> bool {
        let is_served = slot.main.holder().is_some();
        if slot.main == Seat::Finished && version == self.current {
            return true;
        }
        // On a node that is down, a holder is one that may yet return.
        let Some(node) = node.filter(|node| node.is_ready()) else { return is_served };
        let judged_by = if matches!(self.gate, Gate::Open | Gate::Rolling) { self.current } else { version };
        (is_served || node.drain_of(self.job.spec()).is_none())
            && self.placer(judged_by).is_some_and(|(placer, _)| placer.suits(node).is_ok())
    }

    /// What a node that joins gets while a system job's rollout is paused or has failed.
    pub(super) fn proven_version(&self) -> Option<Version> {
        (self.job.spec().is_per_node() && self.job.count(&self.spec.name) > 0).then_some(())?;
        let oldest = self.group.slots.values().filter_map(|slot| slot.version).min();
        let mut candidates = oldest.into_iter().chain(self.job.fallback);
        candidates.find(|it| *it != self.current && self.job.group_spec(*it, &self.spec.name).is_some())
    }

    /// A node that doesn't suit the job is no shortfall, unless none does.
    pub(super) fn open_on_every_node(&mut self, version: Version) {
        let slots = &self.group.slots;
        let has_slot = |node| slots.get(&SlotId::Node(node)).is_some_and(|slot| !is_closed(slot));
        let mut has_a_node = !slots.is_empty();
        while !self.round.is_full()
            && let Some(node) = self.placer(version).and_then(|(placer, _)| placer.next_node(has_slot))
        {
            match self.claim(node.id, version) {
                Ok(spot) => {
                    self.fill(SlotId::Node(node.id), Role::Main, version, spot);
                    self.budget = self.budget.saturating_sub(1);
                }
                Err(obstacle) if obstacle.is_lack_of_room() => self.note_shortfall(version, 1),
                Err(_) => continue,
            }
            has_a_node = true;
        }
        self.note_shortfall(version, u32::from(!has_a_node));
    }

    /// Takes room on one node, or starts to clear some.
    pub(super) fn claim(&mut self, node: NodeId, version: Version) -> Result<Spot, Obstacle> {
        let node = self.round.state.node(node).ok_or(Obstacle::Ineligible)?;
        let (placer, ledger) = self.placer(version).ok_or(Obstacle::Ineligible)?;
        let obstacle = match placer.place_on(node, ledger) {
            Ok(spot) => return Ok(spot),
            Err(obstacle) => obstacle,
        };
        let victims = obstacle.is_lack_of_room().then(|| placer.make_room(node, ledger)).flatten();
        let obstacle = if victims.is_some() { Obstacle::MakingRoom } else { obstacle };
        placer.rule_out(node, obstacle.clone(), ledger);
        for victim in victims.into_iter().flatten() {
            self.intend(SlotId::Node(node.id), Intent::Preempt { victim: victim.id() });
        }
        Err(obstacle)
    }
}
