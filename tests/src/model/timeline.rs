//! The clock, the events to come, and the links that lose, delay and repeat messages.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use drover_jobspec::runtime::Timestamp;

use super::{
    host::Change,
    machine::{Address, Answer, Call, Input},
    servers::Proposal,
};
use crate::dice::Dice;

pub(crate) const LATENCY: Duration = Duration::from_millis(1);
/// How long an agent waits for an answer before it tries again.
pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a message can linger in a storm.
const MAX_DELAY: Duration = Duration::from_secs(25);

pub(crate) enum Event {
    Tick,
    /// The leader looks at its agenda.
    Round,
    /// An entry reaches the log.
    Proposal(Box<Proposal>),
    Call(Box<Call>),
    Agent {
        to: Address,
        input: Input,
    },
    Host {
        machine: usize,
        change: Change,
    },
}

pub(crate) struct Timeline {
    pub(crate) now: Timestamp,
    pub(crate) dice: Dice,
    /// Messages are lost, late, repeated and reordered.
    pub(crate) is_stormy: bool,
    /// The machines that are cut off from the servers.
    pub(crate) isolated: BTreeSet<usize>,
    events: BTreeMap<(Timestamp, u64), Event>,
    scheduled: u64,
}

impl Timeline {
    pub(crate) const START: Timestamp = Timestamp(1_800_000_000_000_000_000);

    pub(super) fn new(seed: u64) -> Self {
        let (dice, isolated, events) = (Dice::new(seed, 0), BTreeSet::new(), BTreeMap::new());
        Self { now: Self::START, dice, is_stormy: false, isolated, events, scheduled: 0 }
    }

    pub(super) fn at(&mut self, at: Timestamp, event: Event) {
        self.scheduled += 1;
        self.events.insert((at.max(self.now), self.scheduled), event);
    }

    pub(super) fn after(&mut self, delay: Duration, event: Event) {
        self.at(self.now + delay, event);
    }

    /// Moves the clock to the next event, or to `until` if that comes first.
    pub(super) fn next_event(&mut self, until: Timestamp) -> Option<Event> {
        let next =
            self.events.first_entry().filter(|next| next.key().0 <= until).map(|next| next.remove_entry());
        self.now = next.as_ref().map_or(until, |((at, _), _)| *at);
        next.map(|(_, event)| event)
    }

    /// True that often in a storm, and never otherwise.
    pub(super) fn mishap(&mut self, percent: usize) -> bool {
        self.is_stormy && self.dice.percent(percent)
    }

    pub(super) fn latency(&mut self) -> Duration {
        if self.mishap(25) { self.dice.up_to(Duration::from_millis(500)) } else { LATENCY }
    }

    pub(super) fn long_delay(&mut self) -> Duration {
        self.dice.up_to(MAX_DELAY)
    }

    pub(super) fn send_call(&mut self, call: Call) {
        let (from, failure) = (call.from, call.request.failure());
        self.transmit(from, failure, |from| Event::Call(Box::new(Call { from, ..call.clone() })));
    }

    /// `failure` is what the agent concludes if the answer doesn't come.
    pub(super) fn send_answer(&mut self, to: Address, answer: Answer, failure: Answer) {
        self.transmit(to, failure, |to| Event::Agent { to, input: Input::Answer(answer.clone()) });
    }

    fn transmit(&mut self, agent: Address, failure: Answer, message: impl Fn(Address) -> Event) {
        if self.isolated.contains(&agent.machine) || self.mishap(6) {
            self.after(CALL_TIMEOUT, Event::Agent { to: agent, input: Input::Answer(failure) });
        } else {
            let latency = self.latency();
            self.after(latency, message(agent));
        }
        if self.mishap(6) {
            let delay = self.long_delay();
            self.after(delay, message(Address { is_awaited: false, ..agent }));
        }
    }
}
