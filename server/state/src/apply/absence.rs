//! What becomes of an allocation whose node falls silent, and of one that comes back.
//!
//! Lost is final. A group with a `disconnect` block asks for something softer: its allocation is
//! *unknown*, and steps away from its seat so that a replacement can run. Which of the two stays is
//! settled in the entry that brings the first report, so there is never a moment with two holders.

use drover_jobspec::{Distinct, Reconcile, runtime::AllocId};

use super::Transaction;
use crate::{Allocation, Scope, Seat, State, Status, StopCause, StopOrder, Urgency, distinctions};

impl Transaction<'_> {
    pub(super) fn lose(&mut self, id: AllocId) {
        let order =
            StopOrder { cause: StopCause::NodeLost, urgency: Urgency::SkipShutdownDelay, at: self.now.at };
        self.edit_allocation(id, |allocation| {
            allocation.status = Status::Lost;
            allocation.stop.get_or_insert(order);
        });
    }

    /// Its node has just been marked down.
    pub(super) fn lose_touch(&mut self, allocation: &Allocation) {
        let (id, now) = (allocation.id(), self.now.at);
        let Some((job, group)) = self.state.group_spec(allocation) else { return };
        let (policy, is_per_node) = (group.on_disconnect(), job.is_per_node());
        let may_return = !policy.lost_after.is_zero() || !policy.replace;
        let other = self
            .slot_of(allocation)
            .and_then(|slot| slot.away)
            .and_then(|other| self.state.allocation(other));
        let steps_away = policy.replace && !is_per_node && other.is_none_or(|other| other.id() != id);
        // A slot waits for one absentee, the latest, unless one that is stopping still has that place.
        let has_no_place = steps_away && other.is_some_and(|other| other.stop.is_some());
        if !may_return || !allocation.is_wanted() || allocation.is_canary() || has_no_place {
            return self.lose(id);
        }
        let earlier = other.map(Allocation::id);
        self.edit_allocation(id, |allocation| {
            allocation.status = Status::Unknown;
            allocation.silent_since.get_or_insert(now);
        });
        self.changes.jobs.insert(allocation.spec.job);
        if steps_away {
            earlier.into_iter().for_each(|earlier| self.lose(earlier));
            let vacancy = self.vacancy(allocation, None);
            self.edit_slot_of(allocation, |slot| (slot.main, slot.away) = (vacancy, Some(id)));
        }
    }

    /// An unknown allocation has been reported alive.
    pub(super) fn welcome_back(&mut self, id: AllocId) {
        let Some(original) = self.state.allocation(id).filter(|it| it.is_wanted()).cloned() else { return };
        self.decide(original.spec.job);
        let Some(slot) = self.slot_of(&original).filter(|slot| slot.away == Some(id)) else { return };
        let rival = slot.main.holder().and_then(|rival| self.state.allocation(rival));
        let policy = self.state.group_spec(&original).map(|(_, group)| group.on_disconnect().reconcile);
        let stays = slot.version == Some(original.spec.version)
            && slot.main != Seat::Finished
            && keeps_its_distance(self.state, &original, slot.main.holder())
            && rival
                .filter(|rival| rival.is_present())
                .zip(policy)
                .is_none_or(|(rival, policy)| prevails(&original, rival, policy));

        let rival = rival.map(Allocation::id);
        if stays {
            self.edit_slot_of(&original, |slot| (slot.main, slot.away) = (Seat::Held(id), rival));
        }
        if let Some(loser) = if stays { rival } else { Some(id) } {
            self.order_stop(loser, StopCause::Duplicate, Urgency::Graceful);
        }
    }
}

fn prevails(original: &Allocation, replacement: &Allocation, policy: Reconcile) -> bool {
    let running_since = |allocation: &Allocation| {
        let tasks =
            allocation.observed.as_ref().filter(|_| allocation.status == Status::Running)?.tasks.values();
        tasks.filter_map(|task| task.started_at).max()
    };
    match (policy, running_since(original), running_since(replacement)) {
        (Reconcile::KeepOriginal, ..) | (Reconcile::BestScore | Reconcile::LongestRunning, _, None) => true,
        (Reconcile::KeepReplacement, ..) | (_, None, Some(_)) => false,
        (Reconcile::LongestRunning, Some(original), Some(replacement)) => original <= replacement,
        (Reconcile::BestScore, ..) => original.score >= replacement.score,
    }
}

/// Whether a `distinct_*` constraint still has room for it, after what was placed in its absence.
fn keeps_its_distance(state: &State, original: &Allocation, rival: Option<AllocId>) -> bool {
    let Some((job, (spec, group))) = state.job(original.spec.job).zip(state.group_spec(original)) else {
        return false;
    };
    distinctions(spec, group).all(|(scope, distinct)| {
        let mut others = state.allocations_of(job).filter(|other| {
            let is_in_scope = scope == Scope::Job || other.placement.group == group.name;
            is_in_scope && other.is_present() && ![Some(original.id()), rival].contains(&Some(other.id()))
        });
        match distinct {
            Distinct::Hosts => others.all(|other| other.node != original.node),
            Distinct::Property { attribute, limit } => {
                let value = |it: &Allocation| state.node(it.node)?.fingerprint.resolve(it.node, attribute);
                others.filter(|other| value(other) == value(original)).count() < limit as usize
            }
        }
    })
}
