//! One worker: its host, its disk, and the agent that drives the production reconciler.

use std::{collections::BTreeSet, mem, sync::Arc};

use drover_agent::reconciler::{Action, Fetch, Fetched, Probe, Reconciler, Saved, View};
use drover_jobspec::runtime::{AllocId, CheckState, Fingerprint, Index, NodeId, Progress, Report, Timestamp};
use drover_state::State;

use super::{
    Event, Servers, TICK, Timeline,
    host::{Change, Host, Later},
};
use crate::checks::{self, Checked};

pub(crate) struct Machine {
    number: usize,
    pub(crate) fingerprint: Arc<Fingerprint>,
    pub(crate) host: Host,
    pub(crate) node: NodeId,
    disk: Saved,
    agent: Option<Agent>,
    lives: u32,
    /// The agent dies after this many more actions, and is started again.
    pub(crate) fuse: Option<usize>,
    /// It is gone for good.
    pub(crate) is_destroyed: bool,
    /// The allocations that it has reported ended.
    pub(crate) finished: BTreeSet<AllocId>,
}

struct Agent {
    reconciler: Reconciler,
    is_registered: bool,
    alarm: Option<Timestamp>,
    /// What has arrived while it was frozen.
    backlog: Option<Vec<(Address, Input)>>,
}

/// One life of one machine's agent.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(super) machine: usize,
    pub(super) life: u32,
    /// False for a message that the agent has given up on, or has had already.
    pub(super) is_awaited: bool,
}

#[derive(Clone)]
pub(crate) struct Call {
    pub(super) from: Address,
    pub(super) node: NodeId,
    pub(super) request: Request,
}

#[derive(Clone)]
pub(super) enum Request {
    Register(Arc<Fingerprint>),
    Watch { after: Index },
    Fetch(Fetch),
    Report(Vec<Report>),
}

#[derive(Clone)]
pub(crate) enum Answer {
    Registered(View),
    Listed(View, Vec<(AllocId, Index)>),
    Fetched(Fetched),
    Reported(Vec<Report>),
    UnknownNode,
    TimedOut,
    ReportInDoubt,
}

pub(crate) enum Input {
    Answer(Answer),
    Probed(Probe, bool),
    Touch(AllocId),
    Alarm,
}

impl Request {
    pub(super) fn failure(&self) -> Answer {
        if matches!(self, Self::Report(_)) { Answer::ReportInDoubt } else { Answer::TimedOut }
    }
}

impl Machine {
    pub(crate) fn new(number: usize, fingerprint: Fingerprint, time: &mut Timeline) -> Self {
        Self {
            number,
            fingerprint: Arc::new(fingerprint),
            host: Host::default(),
            node: time.dice.0.id(),
            disk: Saved::default(),
            agent: None,
            lives: 0,
            fuse: None,
            is_destroyed: false,
            finished: BTreeSet::new(),
        }
    }

    pub(crate) fn start_agent(&mut self, time: &mut Timeline) {
        if self.agent.is_none() && !self.is_destroyed {
            self.lives += 1;
            let reconciler = Reconciler::restore(self.disk.clone(), time.now);
            self.agent = Some(Agent { reconciler, is_registered: false, alarm: None, backlog: None });
            self.look_over_host(time);
            self.call_next(true, time);
        }
    }

    /// By the version that its agent has, which may not be the newest.
    pub(crate) fn stops_when_cut_off(&self, id: AllocId) -> bool {
        let subject = self.agent.as_ref().and_then(|agent| agent.reconciler.subject(id));
        let group = subject.as_ref().and_then(|it| it.job.group(&it.placement.group));
        group.is_some_and(|group| !group.on_disconnect().stop_after.is_zero())
    }

    pub(crate) fn kill_agent(&mut self) {
        self.agent = None;
    }

    pub(crate) fn power_off(&mut self) {
        self.kill_agent();
        self.host.lose_power();
    }

    pub(crate) fn wipe(&mut self, time: &mut Timeline) {
        self.kill_agent();
        self.host.lose_records();
        (self.disk, self.node) = (Saved::default(), time.dice.0.id());
    }

    pub(crate) fn freeze(&mut self) {
        self.agent
            .iter_mut()
            .for_each(|agent| agent.backlog = Some(agent.backlog.take().unwrap_or_default()));
    }

    /// Ends a freeze and a partition.
    pub(crate) fn heal(&mut self, time: &mut Timeline) {
        time.isolated.remove(&self.number);
        for (to, input) in self.agent.as_mut().and_then(|agent| agent.backlog.take()).unwrap_or_default() {
            time.at(time.now, Event::Agent { to, input });
        }
    }

    pub(crate) fn isolate(&self, time: &mut Timeline) {
        time.isolated.insert(self.number);
    }

    pub(super) fn tick(&mut self, servers: &mut Servers, time: &mut Timeline) {
        if let Some(agent) = self.agent.as_mut().filter(|agent| agent.backlog.is_none()) {
            if !time.isolated.contains(&self.number) && !time.mishap(10) {
                servers.heartbeat(self.node, time.now);
                agent.reconciler.contact(time.now + TICK);
            }
            // Often enough to matter, and rarely enough that a missed wake-up shows as a late stop.
            if time.now.since(Timeline::START).as_secs().is_multiple_of(60) {
                self.look_over_host(time);
            }
        }
    }

    pub(super) fn host_changed(&mut self, change: Change, time: &mut Timeline) {
        let id = change.id;
        let later = self.host.apply(change);
        self.schedule(later, time);
        self.touch(id, time);
    }

    pub(crate) fn touch(&self, id: AllocId, time: &mut Timeline) {
        time.at(time.now, Event::Agent { to: self.address(), input: Input::Touch(id) });
    }

    /// `truth` is only for judging what the agent does.
    pub(super) fn receive(
        &mut self,
        to: Address,
        input: Input,
        truth: &State,
        time: &mut Timeline,
    ) -> Checked {
        let Some(agent) = self.agent.as_mut().filter(|_| to.life == self.lives) else { return Ok(()) };
        if let Some(backlog) = &mut agent.backlog {
            backlog.push((to, input));
            return Ok(());
        }
        match input {
            Input::Answer(answer) => {
                match &answer {
                    Answer::Registered(_) => agent.reconciler.contact(time.now + TICK),
                    Answer::Reported(reports) => {
                        reports.iter().for_each(|it| agent.reconciler.committed(it, time.now))
                    }
                    _ => {}
                }
                if let Some(may_fetch) = agent.hear(answer, to.is_awaited) {
                    self.call_next(may_fetch, time);
                }
            }
            Input::Probed(probe, true) => agent.reconciler.probed(&probe, CheckState::Passing),
            Input::Probed(probe, false) => agent.reconciler.probed(&probe, CheckState::Critical),
            Input::Touch(id) => agent.reconciler.touch(id),
            Input::Alarm => drop(agent.alarm.take_if(|at| *at <= time.now)),
        }
        self.turn(truth, time)
    }

    fn turn(&mut self, truth: &State, time: &mut Timeline) -> Checked {
        let address = self.address();
        let Some(agent) = &mut self.agent else { return Ok(()) };
        let actions = agent.reconciler.turn(time.now, |id| Some(self.host.observe(id)));
        if let Some(at) = agent.reconciler.next_wake().filter(|at| agent.alarm.is_none_or(|set| *at < set)) {
            agent.alarm = Some(at);
            time.at(at, Event::Agent { to: address, input: Input::Alarm });
        }
        for action in actions {
            if self.fuse.take_if(|left| mem::replace(left, left.saturating_sub(1)) == 0).is_some() {
                self.kill_agent();
                self.start_agent(time);
                break;
            }
            checks::action(self, &action, truth)?;
            self.act(action, time);
        }
        Ok(())
    }

    fn act(&mut self, action: Action, time: &mut Timeline) {
        match action {
            Action::Save(writes) => writes.into_iter().for_each(|write| self.disk.apply(write)),
            Action::Launch { subject, task, run } => {
                let later = self.host.launch(&subject, &task, run);
                self.schedule(later, time);
            }
            Action::Signal { id, task, .. } => self.schedule(self.host.signal(id, &task), time),
            Action::Kill { id, task } => self.schedule(self.host.kill(id, &task), time),
            Action::Prefetch { id, successor } => {
                if let Some(agent) = &mut self.agent {
                    agent.reconciler.prefetched(id, successor.version);
                }
                self.look_over_host(time);
            }
            // The model's tasks have no templates, networks or mounts.
            Action::Tend { .. } | Action::Dismantle { .. } => {}
            Action::Release { id, task } => self.host.release(id, &task),
            Action::Remove { id } => drop(self.host.allocations.remove(&id)),
            Action::Probe { probe, .. } => {
                let (passed, latency) = (self.host.passes_checks(probe.id), time.latency());
                time.after(latency, Event::Agent { to: self.address(), input: Input::Probed(probe, passed) });
            }
            Action::Report(reports) => {
                let ended =
                    reports.iter().filter(|it| matches!(it.progress, Progress::Complete | Progress::Failed));
                self.finished.extend(ended.map(|report| report.id));
                self.call(Request::Report(reports), time);
            }
        }
    }

    fn call_next(&self, may_fetch: bool, time: &mut Timeline) {
        let Some(agent) = &self.agent else { return };
        let request = match agent.reconciler.to_fetch().filter(|_| may_fetch) {
            _ if !agent.is_registered => Request::Register(self.fingerprint.clone()),
            Some(fetch) => Request::Fetch(fetch),
            // With a body still to come, a real watch gives up after a moment.
            None if agent.reconciler.to_fetch().is_some() => Request::Watch { after: Index(0) },
            None => Request::Watch { after: agent.reconciler.position().1 },
        };
        self.call(request, time);
    }

    fn call(&self, request: Request, time: &mut Timeline) {
        time.send_call(Call { from: self.address(), node: self.node, request });
    }

    fn look_over_host(&mut self, time: &mut Timeline) {
        let Some(agent) = &mut self.agent else { return };
        self.host.allocations.keys().for_each(|id| agent.reconciler.touch(*id));
        time.at(time.now, Event::Agent { to: self.address(), input: Input::Alarm });
    }

    fn schedule(&self, later: Later, time: &mut Timeline) {
        if let Some((delay, change)) = later {
            time.after(delay, Event::Host { machine: self.number, change });
        }
    }

    fn address(&self) -> Address {
        Address { machine: self.number, life: self.lives, is_awaited: true }
    }
}

impl Agent {
    /// If the answer ends the call in progress: whether the next may be a fetch.
    fn hear(&mut self, answer: Answer, is_awaited: bool) -> Option<bool> {
        let mut may_fetch = true;
        match answer {
            Answer::Registered(view) => self.is_registered = self.reconciler.registered(view).is_ok(),
            Answer::Listed(view, stamps) => drop(self.reconciler.listed(view, stamps)),
            // What a fetch leaves out is gone, and only a newer list can say so.
            Answer::Fetched(fetched) => {
                may_fetch = self.reconciler.fetched(fetched).is_ok_and(|news| news > 0)
            }
            Answer::UnknownNode => self.is_registered = false,
            Answer::TimedOut => {}
            Answer::Reported(_) => return None,
            Answer::ReportInDoubt => {
                self.reconciler.resend();
                return None;
            }
        }
        is_awaited.then_some(may_fetch)
    }
}
