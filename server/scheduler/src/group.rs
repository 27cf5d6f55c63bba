//! The rules: what each slot of one group needs next.
//!
//! They read slots and live allocations only. An allocation that has ended is never demand.

use std::collections::BTreeMap;

use drover_jobspec::{
    TaskGroup,
    runtime::{Timestamp, Version},
};
use drover_state::{
    Allocation, Gate, Group, Intent, JobRecord, Retry, Role, Seat, Shortfall, Slot, SlotIntent, Status,
    Upgrades,
};

use crate::{ledger::Ledger, placer::Placer, round::Round};

#[derive(Default)]
pub(crate) struct Needs {
    pub(crate) intents: Vec<SlotIntent>,
    pub(crate) shortfall: Option<Shortfall>,
    /// When the next reschedule is due.
    pub(crate) wake: Option<Timestamp>,
}

pub(crate) struct GroupPass<'a, 'r> {
    round: &'r mut Round<'a>,
    job: &'a JobRecord,
    spec: &'a TaskGroup,
    group: &'a Group,
    current: Version,
    gate: Gate,
    /// How many more slots may start on the current version before one proves healthy.
    budget: u32,
    placers: BTreeMap<Version, Placer<'a>>,
    needs: Needs,
}

impl<'a, 'r> GroupPass<'a, 'r> {
    pub(crate) fn run(round: &'r mut Round<'a>, job: &'a JobRecord, spec: &'a TaskGroup) -> Option<Needs> {
        let (group, current, gate) = (job.groups.get(&spec.name)?, job.current.version, job.gate(&spec.name));
        let mut pass = Self {
            round,
            job,
            spec,
            group,
            current,
            gate,
            budget: 0,
            placers: BTreeMap::new(),
            needs: Needs::default(),
        };
        let has_older = group.slots.values().any(|slot| pass.is_older(slot));
        if has_older {
            pass.budget = pass.starting_budget();
        }

        // Room goes first to what has lost its place, and last to what is still being served.
        pass.refill();
        match gate {
            Gate::Canaries(count) => pass.place_canaries(count),
            Gate::Open | Gate::Rolling => {
                pass.open_slots();
                if has_older {
                    pass.advance();
                }
            }
            Gate::Halted if !has_older => pass.open_slots(),
            Gate::Halted | Gate::Shut => {}
        }
        Some(pass.needs)
    }

    fn starting_budget(&self) -> u32 {
        match (self.gate, self.job.active_deployment()) {
            (Gate::Open, _) => u32::MAX,
            (Gate::Rolling, Some(deployment)) => {
                let is_proven =
                    |slot: &Slot| self.holder(slot).is_some_and(|holder| holder.proves(deployment.id));
                let advanced = self.group.slots.values().filter(|slot| slot.version == Some(self.current));
                let unproven = advanced.filter(|slot| !is_proven(slot)).count();
                self.spec.update.max_parallel().saturating_sub(unproven.try_into().unwrap_or(u32::MAX))
            }
            _ => 0,
        }
    }

    /// A slot that has lost its holder gets another of the slot's own version, so that an unpromoted
    /// version never leaks out. If the rollout may take it, it skips ahead: there is nothing to stop.
    fn refill(&mut self) {
        for (&number, slot) in &self.group.slots {
            let Some(version) = slot.version.filter(|_| slot.main.holder().is_none()) else { continue };
            let may_skip_ahead = version != self.current && self.budget > 0;
            if may_skip_ahead && self.place(number, Role::Main, self.current, &slot.main) {
                self.budget -= 1;
            } else if self.is_due(&slot.main, version) {
                self.place_or_note(number, Role::Main, version, &slot.main);
            } else if may_skip_ahead {
                self.note_shortfall(self.current, 1);
            }
        }
    }

    fn place_canaries(&mut self, count: u32) {
        for number in 0..count {
            let seat = self.group.slots.get(&number).map_or(&Seat::Empty, |slot| &slot.second);
            if seat.holder().is_none() && self.is_due(seat, self.current) {
                self.place_or_note(number, Role::Canary, self.current, seat);
            }
        }
    }

    /// New slots take nothing out of service, so they open all at once.
    fn open_slots(&mut self) {
        for number in 0..self.spec.count() {
            if self.round.is_full() {
                return;
            }
            let is_new = |slot: &Slot| slot.version.is_none() && slot.main.holder().is_none();
            if self.group.slots.get(&number).is_none_or(is_new)
                && self.place_or_note(number, Role::Main, self.current, &Seat::Empty)
            {
                self.budget = self.budget.saturating_sub(1);
            }
        }
    }

    /// Updates in place all that can be, and stops as many of the rest as the budget allows.
    fn advance(&mut self) {
        let mut upgrades = Upgrades::new(self.round.state, self.job, self.spec);
        let mut to_replace = Vec::new();
        for (&number, slot) in &self.group.slots {
            let Some(holder) = self.holder(slot).filter(|holder| self.is_older(slot) && holder.is_wanted())
            else {
                continue;
            };
            if upgrades.needs_replacement(slot) {
                to_replace.push((number, holder));
            } else {
                self.intend(number, Intent::Update { holder: holder.id() });
                self.budget = self.budget.saturating_sub(1);
            }
        }
        if self.budget > 0 && !to_replace.is_empty() {
            // Those that serve nobody go first, so that mending a bad rollout costs no good instance.
            to_replace.sort_by_key(|(_, holder)| holder.status == Status::Running && !holder.is_unhealthy());
            self.replace(to_replace);
        }
    }

    /// Stops a holder only if its successor would fit, after the successors already promised.
    fn replace(&mut self, candidates: Vec<(u32, &Allocation)>) {
        let mut ledger = self.round.ledger.clone();
        let mut placer = Placer::new(self.round.state, &ledger, self.job.spec(), self.spec, self.group);
        for slot in self.group.slots.values() {
            let is_advanced = slot.version == Some(self.current);
            if let Some(leaving) = self.holder(slot).filter(|holder| is_advanced && !holder.is_wanted()) {
                self.rehearse(leaving, &mut placer, &mut ledger);
            }
        }
        let mut stuck = 0;
        for (number, holder) in candidates {
            if self.budget == 0 || self.round.is_full() {
                return;
            }
            if self.rehearse(holder, &mut placer, &mut ledger) {
                self.intend(number, Intent::Replace { holder: holder.id() });
                self.budget -= 1;
            } else {
                stuck += 1;
            }
        }
        self.placers.insert(self.current, placer);
        self.note_shortfall(self.current, stuck.min(self.budget));
    }

    /// Swaps `holder` for its successor in a copy of the ledger, if that fits anywhere.
    fn rehearse(&mut self, holder: &Allocation, placer: &mut Placer, ledger: &mut Ledger) -> bool {
        let (room, ports, mint) = (holder.room, &holder.placement.ports, &mut self.round.mint);
        ledger.usage_mut(holder.node).release(room, ports);
        let fits =
            self.round.state.node(holder.node).is_some_and(|own| placer.take(own, ledger, mint).is_ok())
                || placer.place(ledger, mint, None).is_some();
        if !fits {
            ledger.usage_mut(holder.node).take(room, ports);
        }
        fits
    }

    /// Whether the reschedule policy lets a free seat be filled now. If later, notes when.
    fn is_due(&mut self, seat: &Seat, version: Version) -> bool {
        let Some((_, spec)) = self.job.group_spec(version, &self.spec.name) else { return false };
        match seat.vacancy().map_or(Retry::Now, |vacancy| vacancy.retry(&spec.reschedule_policy)) {
            Retry::At(due) if due > self.round.now => {
                self.needs.wake = Some(self.needs.wake.map_or(due, |wake| wake.min(due)));
                false
            }
            Retry::At(_) | Retry::Now => true,
            Retry::Never => false,
        }
    }

    fn place_or_note(&mut self, number: u32, role: Role, version: Version, seat: &Seat) -> bool {
        let is_placed = self.place(number, role, version, seat);
        self.note_shortfall(version, u32::from(!is_placed));
        is_placed
    }

    fn place(&mut self, number: u32, role: Role, version: Version, seat: &Seat) -> bool {
        let Some((job, spec)) =
            self.job.group_spec(version, &self.spec.name).filter(|_| !self.round.is_full())
        else {
            return false;
        };
        let Round { state, ledger, mint, .. } = self.round;
        let placer =
            self.placers.entry(version).or_insert_with(|| Placer::new(state, ledger, job, spec, self.group));
        let failed_on =
            seat.vacancy().filter(|vacancy| vacancy.failed_at.is_some()).map(|vacancy| vacancy.node);
        let Some((node, ports)) = placer.place(ledger, mint, failed_on) else { return false };
        self.intend(number, Intent::Place { role, version, node, ports });
        true
    }

    fn intend(&mut self, slot: u32, intent: Intent) {
        if !self.round.is_full() {
            self.round.count_step();
            self.needs.intents.push(SlotIntent { slot, intent });
        }
    }

    fn note_shortfall(&mut self, version: Version, allocations: u32) {
        if let Some(placer) = self.placers.get(&version).filter(|_| allocations > 0) {
            let first = || Shortfall { allocations: 0, obstacles: placer.obstacles() };
            self.needs.shortfall.get_or_insert_with(first).allocations += allocations;
        }
    }

    fn is_older(&self, slot: &Slot) -> bool {
        slot.version.is_some_and(|version| version != self.current)
    }

    fn holder(&self, slot: &Slot) -> Option<&'a Allocation> {
        self.round.state.allocation(slot.main.holder()?)
    }
}
