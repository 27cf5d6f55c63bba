use drover_jobspec::runtime::{NodeId, Version};
use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};

use super::{Seat, Slot, SlotId, Status};

/// The slots of one task group, and the indexes that let a pass skip all that needs nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub slots: OrdMap<SlotId, Slot>,
    pub tally: Tally,

    /// The job's current version.
    #[serde(skip)]
    target: Version,
    #[serde(skip)]
    unsettled: OrdSet<SlotId>,
    #[serde(skip)]
    opened: u32,
    #[serde(skip)]
    present: OrdMap<NodeId, u32>,
    #[serde(skip)]
    present_count: u32,
}

/// Allocations by status. The last three only grow, whatever is collected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub pending: u32,
    pub running: u32,
    pub unknown: u32,
    pub complete: u32,
    pub failed: u32,
    pub lost: u32,
}

impl Group {
    /// Every slot but those that simply serve the current version, or have finished it.
    pub fn unsettled(&self) -> impl Iterator<Item = (SlotId, &Slot)> {
        self.unsettled.iter().filter_map(|id| Some((*id, self.slots.get(id)?)))
    }

    /// How many slots have a version to run.
    pub fn opened(&self) -> u32 {
        self.opened
    }

    /// How many [present](super::Allocation::is_present) allocations each node has, if any.
    pub fn present(&self) -> &OrdMap<NodeId, u32> {
        &self.present
    }

    pub fn present_count(&self) -> u32 {
        self.present_count
    }

    /// A slot is stored only while there is something to remember about it.
    pub(crate) fn edit_slot(&mut self, id: SlotId, edit: impl FnOnce(&mut Slot)) {
        let before = self.slots.get(&id).cloned().unwrap_or_default();
        let mut slot = before.clone();
        edit(&mut slot);
        if slot == before {
            return;
        }
        self.opened = (self.opened + u32::from(slot.version.is_some())) - u32::from(before.version.is_some());
        if slot == Slot::default() {
            self.unsettled.remove(&id);
            self.slots.remove(&id);
            return;
        }
        if is_settled(&slot, self.target) {
            self.unsettled.remove(&id);
        } else {
            self.unsettled.insert(id);
        }
        self.slots.insert(id, slot);
    }

    pub(crate) fn edit_slots(&mut self, mut edit: impl FnMut(SlotId, &mut Slot)) {
        for id in self.slots.clone().keys() {
            self.edit_slot(*id, |slot| edit(*id, slot));
        }
    }

    pub(crate) fn edit_unsettled(&mut self, mut edit: impl FnMut(&mut Slot)) {
        for id in &self.unsettled.clone() {
            self.edit_slot(*id, &mut edit);
        }
    }

    /// Indexes the slots afresh, for a new current version.
    pub(crate) fn retarget(&mut self, target: Version) {
        self.target = target;
        self.unsettled =
            self.slots.iter().filter(|(_, slot)| !is_settled(slot, target)).map(|(id, _)| *id).collect();
        self.opened = self.slots.values().map(|slot| u32::from(slot.version.is_some())).sum();
    }

    pub(crate) fn count_present(&mut self, node: NodeId, change: i32) {
        self.present_count = self.present_count.saturating_add_signed(change);
        match self.present.get(&node).copied().unwrap_or(0).saturating_add_signed(change) {
            0 => self.present.remove(&node),
            count => self.present.insert(node, count),
        };
    }

    /// Without what is derived, as a snapshot holds it.
    pub(crate) fn stripped(&self) -> Self {
        Self { slots: self.slots.clone(), tally: self.tally, ..Self::default() }
    }
}

fn is_settled(slot: &Slot, target: Version) -> bool {
    slot.version == Some(target)
        && matches!(
            (&slot.main, &slot.second, slot.away),
            (Seat::Held(_) | Seat::Finished, Seat::Empty, None)
        )
}

impl Tally {
    pub(crate) fn of(&mut self, status: Status) -> &mut u32 {
        match status {
            Status::Pending => &mut self.pending,
            Status::Running => &mut self.running,
            Status::Unknown => &mut self.unknown,
            Status::Complete => &mut self.complete,
            Status::Failed => &mut self.failed,
            Status::Lost => &mut self.lost,
        }
    }
}
