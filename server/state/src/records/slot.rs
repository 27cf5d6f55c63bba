//! The slot is the durable thing. All that a decision needs of the past is copied onto it when an
//! allocation ends, which is why collecting ended allocations changes nothing.

use std::{sync::Arc, time::Duration};

use drover_jobspec::{
    DelayFunction, ReschedulePolicy,
    runtime::{AllocId, NodeId, Timestamp, Version},
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SlotId {
    /// The 2 in `web[2]`.
    Number(u32),
    /// A system or sysbatch job has a slot for each node.
    Node(NodeId),
}

/// One position of a group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    /// What the main seat is to run. `None` before its first placement, and once it isn't needed.
    pub version: Option<Version>,
    pub main: Seat,
    /// A canary; after promotion, the holder that it replaced, until that has stopped.
    pub second: Seat,
    /// A holder on a silent node, which may yet return; then the loser of the two, until it has stopped.
    pub away: Option<AllocId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Main,
    Canary,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Seat {
    #[default]
    Empty,
    Held(AllocId),
    /// Told to stop is not stopped: the seat stays taken.
    Leaving(AllocId),
    Vacated(Arc<Vacancy>),
    /// A batch allocation completed the slot's version, which never runs again.
    Finished,
}

/// What a seat remembers of its last holder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vacancy {
    pub allocation: AllocId,
    pub node: NodeId,
    /// That node has fetched the images of the slot's version.
    pub has_images: bool,
    /// Set if it ended by its own fault, so that the reschedule policy applies.
    pub failed_at: Option<Timestamp>,
    /// When its agent, out of reach, is sure to have stopped it.
    pub not_before: Option<Timestamp>,
    pub attempts: Vec<Attempt>,
}

/// One reschedule after a failure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub at: Timestamp,
    pub failed: AllocId,
    pub node: NodeId,
    pub delay: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Now,
    At(Timestamp),
    /// The attempts are used up. A new version, or a forced evaluation, forgives them.
    Never,
}

impl SlotId {
    /// What the allocation's name shows.
    pub fn number(self) -> u32 {
        match self {
            Self::Number(number) => number,
            Self::Node(_) => 0,
        }
    }
}

impl Slot {
    pub fn seat(&self, role: Role) -> &Seat {
        match role {
            Role::Main => &self.main,
            Role::Canary => &self.second,
        }
    }

    pub fn holders(&self) -> impl Iterator<Item = AllocId> + use<> {
        [self.main.holder(), self.second.holder(), self.away].into_iter().flatten()
    }

    pub(crate) fn mark_leaving(&mut self, id: AllocId) {
        for seat in [&mut self.main, &mut self.second].into_iter().filter(|seat| **seat == Seat::Held(id)) {
            *seat = Seat::Leaving(id);
        }
    }

    /// It is to run nothing more. The caller stops its holders.
    pub(crate) fn close(&mut self) {
        self.version = None;
        self.main.close();
    }
}

impl Seat {
    pub fn holder(&self) -> Option<AllocId> {
        match self {
            Self::Held(id) | Self::Leaving(id) => Some(*id),
            Self::Empty | Self::Vacated(_) | Self::Finished => None,
        }
    }

    pub fn vacancy(&self) -> Option<&Vacancy> {
        match self {
            Self::Vacated(vacancy) => Some(vacancy),
            Self::Empty | Self::Held(_) | Self::Leaving(_) | Self::Finished => None,
        }
    }

    /// Forgets the failures, so that the seat is filled at once.
    pub(crate) fn forgive(&mut self) {
        if let Self::Vacated(vacancy) = self {
            *vacancy = Arc::new(Vacancy { failed_at: None, attempts: Vec::new(), ..**vacancy });
        }
    }

    /// Forgets all but a holder.
    pub(crate) fn close(&mut self) {
        if self.holder().is_none() {
            *self = Self::Empty;
        }
    }
}

impl Vacancy {
    /// Enough for the delay functions, and to show an operator the pattern.
    const MIN_ATTEMPTS_KEPT: usize = 5;

    pub fn retry(&self, policy: &ReschedulePolicy) -> Retry {
        let Some(failed_at) = self.failed_at else { return self.not_before.map_or(Retry::Now, Retry::At) };
        let recent =
            self.attempts.iter().filter(|attempt| failed_at.since(attempt.at) < policy.interval.into());
        if policy.unlimited || recent.count() < policy.attempts() as usize {
            Retry::At(failed_at + self.delay(failed_at, policy))
        } else {
            Retry::Never
        }
    }

    /// The attempts that a successor placed at `now` carries on.
    pub(crate) fn attempts_after(&self, now: Timestamp, policy: &ReschedulePolicy) -> Vec<Attempt> {
        let mut attempts = self.attempts.clone();
        attempts.extend(self.failed_at.map(|failed_at| Attempt {
            at: now,
            failed: self.allocation,
            node: self.node,
            delay: self.delay(failed_at, policy),
        }));
        let kept = Self::MIN_ATTEMPTS_KEPT.max(policy.attempts() as usize);
        attempts.split_off(attempts.len().saturating_sub(kept))
    }

    fn delay(&self, failed_at: Timestamp, policy: &ReschedulePolicy) -> Duration {
        let (first, longest): (Duration, Duration) = (policy.delay.into(), policy.max_delay.into());
        let mut newest_first = self.attempts.iter().rev();
        // One that ran for longer than the longest delay has earned a fresh start.
        let Some(last) = newest_first.next().filter(|last| failed_at.since(last.at) <= longest) else {
            return first;
        };
        let grown = match policy.delay_function {
            DelayFunction::Exponential => last.delay.saturating_mul(2),
            DelayFunction::Fibonacci => {
                // A longer delay before the last belongs to a series that has since started over.
                let before = newest_first.next().filter(|before| before.delay <= last.delay);
                last.delay.saturating_add(before.map_or(Duration::ZERO, |before| before.delay))
            }
            DelayFunction::Constant | DelayFunction::Other(_) => first,
        };
        grown.min(longest).max(first)
    }
}
