//! The last word on a rollout, and what to type next.

use std::time::Duration;

use drover_proto::api::{Allocation, ClientStatus, DesiredStatus, Reason};
use serde_json::{Value, json};

use super::{story::about, verdict::Verdict, view::View};
use crate::{
    client::{JobName, Target},
    describe::{
        allocation::{self, Phase, addresses, is_canary, slot, troubles},
        parent, placement, why,
    },
    outcome::Exit,
    terminal::{
        Line, Tone, table,
        words::{count, short},
    },
};

const MAX_ADDRESSES: usize = 10;

pub(super) struct Ending<'a> {
    pub(super) target: &'a Target,
    pub(super) job: &'a JobName,
    pub(super) view: &'a View,
    pub(super) verdict: Verdict,
    /// The user's version failed, and the verdict is on the rollback.
    pub(super) reverted: bool,
    /// What the scheduler says, unless the job runs as it was asked to.
    pub(super) reasons: Vec<Reason>,
    pub(super) since: u64,
    pub(super) took: Duration,
}

impl Ending<'_> {
    pub(super) fn exit(&self) -> Exit {
        match self.verdict {
            _ if self.reverted => Exit::Failure,
            Verdict::Running | Verdict::Registered | Verdict::Finished | Verdict::AwaitsPromotion => {
                Exit::Success
            }
            Verdict::Unplaced => Exit::Unplaced,
            _ => Exit::Failure,
        }
    }

    pub(super) fn json(&self) -> Value {
        let outcome = match self.verdict {
            Verdict::Running if self.reverted => "reverted",
            _ if self.reverted => "failed",
            Verdict::Running => "running",
            Verdict::Registered => "registered",
            Verdict::Finished => "finished",
            Verdict::AwaitsPromotion => "awaits-promotion",
            Verdict::Unplaced => "unplaced",
            Verdict::TaskFailed | Verdict::Failed { .. } | Verdict::Reverting { .. } => "failed",
            Verdict::Superseded => "superseded",
            Verdict::Stopped => "stopped",
        };
        json!({
            "JobID": self.job.id,
            "Namespace": self.job.namespace,
            "Outcome": outcome,
            "Version": self.view.job().map(|job| job.standing.version),
            "Deployment": self.view.deployment(),
            "Allocations": self.view.allocations.value,
            "Unplaced": placement::unplaced(&self.view.evaluations.value),
            "Reasons": self.reasons,
        })
    }

    pub(super) fn lines(&self) -> Vec<Line> {
        let (job, version) = (self.job, self.view.job().map_or(0, |job| job.standing.version));
        let bad = |text: String| vec![Line::new(Tone::Bad, text)];
        match &self.verdict {
            Verdict::Running if self.reverted => {
                let headline = format!(
                    "The rollout failed and was reverted: {job} runs as before, as version {version}."
                );
                [bad(headline), self.addresses(|_| true)].concat()
            }
            Verdict::Running => self.running(version),
            Verdict::Registered => self.registered(version),
            Verdict::Finished => vec![Line::new(Tone::Good, format!("{job} version {version} has finished"))],
            Verdict::AwaitsPromotion => self.awaits_promotion(version),
            Verdict::Unplaced => {
                let unplaced = placement::unplaced(&self.view.evaluations.value);
                let rest = Line::plain(format!(
                    "{job} stays submitted, and the rest starts as soon as a node can take it."
                ));
                [unplaced.map(placement::explain).unwrap_or_default(), vec![rest]].concat()
            }
            Verdict::TaskFailed => self.failed(format!("A task of {job} version {version} failed.")),
            Verdict::Failed { version, cause } | Verdict::Reverting { version, cause, .. } => {
                self.failed(format!("The rollout of {job} version {version} failed: {cause}"))
            }
            Verdict::Superseded => {
                bad(format!("Someone has changed {job} meanwhile: it is now at version {version}."))
            }
            Verdict::Stopped => bad(format!("{job} was stopped before the rollout ended.")),
        }
    }

    fn running(&self, version: u64) -> Vec<Line> {
        let up = self.view.allocations.value.iter().filter(|allocation| Phase::of(allocation).is_up());
        let done = self.view.allocations.value.iter().filter(|it| {
            it.job_version == version
                && it.client_status == ClientStatus::Complete
                && it.desired_status == DesiredStatus::Run
        });
        let (verb, tally) = match (up.count(), done.count()) {
            (up, 0) => ("is running", count(up, "allocation")),
            (0, done) => ("has run", count(done, "allocation")),
            (up, done) => ("is running", format!("{}, and {done} finished", count(up, "allocation"))),
        };
        let headline = Line::new(Tone::Good, format!("{} version {version} {verb}", self.job))
            .then(format!(": {tally}"))
            .and(Tone::Faint, format!(" ({:.1}s)", self.took.as_secs_f32()));
        [vec![headline], self.addresses(|_| true)].concat()
    }

    fn registered(&self, version: u64) -> Vec<Line> {
        let headline = Line::new(Tone::Good, format!("{} version {version} is registered.", self.job));
        let advice = self.view.job().and_then(|job| parent::advice(job, self.job, self.target));
        [vec![headline], why::lines(&self.reasons), Vec::from_iter(advice)].concat()
    }

    fn awaits_promotion(&self, version: u64) -> Vec<Line> {
        let headline =
            format!("The canaries of {} version {version} are healthy, and wait for promotion.", self.job);
        let canaries =
            self.addresses(|allocation| is_canary(allocation) && allocation.job_version == version);
        let next = [
            self.advice("To finish the rollout:", &["promote"]),
            self.advice("To abandon it:", &["deployment", "fail"]),
        ];
        [vec![Line::new(Tone::Good, headline)], canaries, next.concat()].concat()
    }

    /// A failure from before this command was not told as it happened, so tell it now.
    fn failed(&self, headline: String) -> Vec<Line> {
        let troubled =
            self.view.allocations.value.iter().filter(|allocation| !troubles(allocation).is_empty());
        let Some(latest) = troubled.max_by_key(|allocation| allocation.modify_index) else {
            return [
                vec![Line::new(Tone::Bad, headline)],
                why::lines(&self.reasons),
                self.advice("To see more:", &["status"]),
            ]
            .concat();
        };
        let untold = troubles(latest).into_iter().filter(|_| latest.modify_index < self.since);
        let mut lines: Vec<_> = untold.map(|trouble| about(latest, trouble.line())).collect();
        lines.push(Line::new(Tone::Bad, headline));
        lines.extend(why::lines(&self.reasons));
        let allocation = JobName::new(&self.job.namespace, &short(&latest.id));
        let logs = self.target.command_for(&["logs", "--stderr"], &allocation);
        lines.extend(self.advice("To see more:", &["status"]));
        lines.push(Line::new(Tone::Command, logs).indented(1));
        lines
    }

    fn advice(&self, purpose: &str, verb: &[&str]) -> Vec<Line> {
        vec![
            Line::plain(purpose),
            Line::new(Tone::Command, self.target.command_for(verb, self.job)).indented(1),
        ]
    }

    fn addresses(&self, wanted: impl Fn(&Allocation) -> bool) -> Vec<Line> {
        let answers = |a: &&Allocation| Phase::of(a).is_up() && wanted(a) && !addresses(a).is_empty();
        let mut answering: Vec<_> = self.view.allocations.value.iter().filter(answers).collect();
        allocation::sort(&mut answering);
        let row =
            |a: &&Allocation| [Line::plain(slot(a)).indented(1), Line::new(Tone::Command, addresses(a))];
        let mut lines = table(["", ""], answering.iter().take(MAX_ADDRESSES).map(row));
        if answering.len() > MAX_ADDRESSES {
            lines.push(Line::new(Tone::Faint, format!("  and {} more", answering.len() - MAX_ADDRESSES)));
        }
        lines
    }
}
