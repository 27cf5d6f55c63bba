//! A cluster on a simulated clock. What decides is production code; what does I/O is a model.

mod host;
mod machine;
mod servers;
mod timeline;
mod twin;

use std::time::Duration;

use drover_jobspec::runtime::Timestamp;

pub(crate) use self::{
    host::Behaviour,
    machine::Machine,
    servers::{HEARTBEAT_GRACE, NEW_LEADER_GRACE, Servers},
    timeline::{Event, Timeline},
};
use crate::{Effort, checks::Checked};

/// How often agents heartbeat and look over their hosts.
const TICK: Duration = Duration::from_secs(5);
/// Far more than any honest history has at one instant.
const MAX_EVENTS_AT_ONCE: u32 = 100_000;

pub(crate) struct World {
    pub(crate) time: Timeline,
    pub(crate) servers: Servers,
    pub(crate) machines: Vec<Machine>,
    /// What users have been told since the transcript was last taken.
    pub(crate) answers: Vec<String>,
}

impl World {
    pub(crate) fn new(seed: u64) -> Checked<Self> {
        let mut time = Timeline::new(seed);
        time.after(TICK, Event::Tick);
        Ok(Self { servers: Servers::found(&mut time)?, time, machines: Vec::new(), answers: Vec::new() })
    }

    pub(crate) fn effort(&self) -> Effort {
        let launches = self.machines.iter().map(|machine| machine.host.launches).sum();
        Effort { entries: self.servers.state.index().0, launches }
    }

    pub(crate) fn wait(&mut self, duration: Duration) -> Checked {
        let until = self.time.now + duration;
        let (mut instant, mut events): (Timestamp, u32) = (self.time.now, 0);
        while let Some(event) = self.time.next_event(until) {
            events = if instant == self.time.now { events + 1 } else { 0 };
            instant = self.time.now;
            if events > MAX_EVENTS_AT_ONCE {
                return Err(crate::Failure::Spinning);
            }
            self.handle(event)?;
        }
        Ok(())
    }

    fn handle(&mut self, event: Event) -> Checked {
        let Self { time, servers, machines, .. } = self;
        match event {
            Event::Tick => {
                time.after(TICK, Event::Tick);
                machines.iter_mut().for_each(|machine| machine.tick(servers, time));
                servers.expire_nodes(time)
            }
            Event::Round => {
                servers.round(time);
                Ok(())
            }
            Event::Proposal(proposal) => servers.land(*proposal, time),
            Event::Call(call) => servers.serve(*call, time),
            Event::Agent { to, input } => machines[to.machine].receive(to, input, &servers.state, time),
            Event::Host { machine, change } => {
                machines[machine].host_changed(change, time);
                Ok(())
            }
        }
    }
}
