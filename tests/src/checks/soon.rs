//! The second promise: once faults end, every host runs exactly what is declared, and stays so.

use std::{collections::BTreeMap, time::Duration};

use drover_jobspec::runtime::{AllocId, Timestamp};
use drover_scheduler::Agenda;
use drover_state::{Ages, Command, Plan, Urgency};

use super::{Checked, Failure, ensure, settled, through_snapshot};
use crate::model::{HEARTBEAT_GRACE, Machine, NEW_LEADER_GRACE, World};

const STEP: Duration = Duration::from_secs(5);
/// Two timed-out calls to reconnect, and a script's longest shutdown delay and kill timeout.
const STOP_BOUND: Duration = Duration::from_secs(3 + 3 + 2 + 5 + 1);
/// A dead node's grace, and then a script's longest absence, reschedule delay and two of its rollouts.
const SETTLE_BOUND: Duration = NEW_LEADER_GRACE.saturating_add(Duration::from_secs(60 + 40 + 2 * 90));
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
            let disagreement = settled::disagreement(&self.servers.state, self.survivors())
                .or_else(|| (was != index).then(|| "the log goes on growing".into()));
            if let Some(disagreement) = disagreement {
                ensure(self.time.now < deadline, || Failure::Unsettled(disagreement))?;
                quiet_since = self.time.now;
            }
        }
        let state = through_snapshot(&self.servers.state)?;
        let second_pass = Agenda::new(&state).round(&state, self.time.now, 0);
        let decides =
            |plan: &Plan| !plan.intents.is_empty() || plan.findings.as_ref().is_none_or(|it| it.is_finished);
        let has_intents = matches!(&second_pass, Some(Command::Schedule(plans)) if plans.iter().any(decides));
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

    fn survivors(&self) -> impl Iterator<Item = &Machine> + Clone {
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
}
