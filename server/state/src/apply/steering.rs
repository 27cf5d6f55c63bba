//! What an operator can do to a deployment.

use std::mem;

use drover_jobspec::runtime::{AllocId, DeploymentId, Health, Incarnation};

use super::Transaction;
use crate::{
    Deployment, DeploymentStatus, FailureCause, Judgement, Outcome, Refusal, SlotId, Steering, StopCause,
    Trigger, Urgency,
};

impl Transaction<'_> {
    pub(super) fn steer(&mut self, id: DeploymentId, steering: Steering) -> Outcome {
        let deployment = self.state.deployment(id).ok_or(Refusal::UnknownDeployment(id))?;
        if !deployment.is_active() {
            return Err(Refusal::DeploymentEnded(id));
        }
        let job = deployment.spec.job;
        match steering {
            Steering::PromoteAll => self.promote(job, promotable(deployment, deployment.groups.keys())?),
            Steering::Promote(groups) => self.promote(job, promotable(deployment, &groups)?),
            Steering::Fail => self.fail_deployment(job, FailureCause::Operator),
            Steering::Pause => self.set_status(job, DeploymentStatus::Paused),
            Steering::Resume => self.set_status(job, DeploymentStatus::Running),
            Steering::Judge(verdicts) => self.judge(id, verdicts)?,
        }
        let evaluation = self.request_evaluation(job, Trigger::DeploymentSteered);
        Ok(self.receipt(job, evaluation))
    }

    /// Each canary, all being healthy, changes seats with its slot's holder, which is told to stop.
    pub(super) fn promote(&mut self, incarnation: Incarnation, groups: Vec<String>) {
        for name in groups {
            let Some(rollout) =
                self.deployment_mut(incarnation).and_then(|active| active.groups.get_mut(&name))
            else {
                continue;
            };
            rollout.promoted = true;
            let canary_count = rollout.desired_canaries;
            let Some(job) = self.decide(incarnation) else { continue };
            let (mut promoted, mut replaced) = (Vec::new(), Vec::new());
            let version = job.current.version;
            let Some(group) = job.groups.get_mut(&name) else { continue };
            for number in 0..canary_count {
                group.edit_slot(SlotId::Number(number), |slot| {
                    mem::swap(&mut slot.main, &mut slot.second);
                    slot.version = Some(version);
                    slot.second.close();
                    promoted.extend(slot.main.holder());
                    replaced.extend(slot.second.holder().into_iter().chain(slot.away));
                });
            }
            for id in promoted {
                self.edit_allocation(id, |canary| {
                    canary.trial.iter_mut().for_each(|trial| trial.canary = false)
                });
            }
            for id in replaced {
                self.order_stop(id, StopCause::Replaced, Urgency::Graceful);
            }
            // There may have been more canaries than the group has slots.
            self.close_surplus_slots(incarnation, StopCause::NotNeeded, Urgency::Graceful);
        }
    }

    fn set_status(&mut self, job: Incarnation, status: DeploymentStatus) {
        self.decide(job);
        if let Some(deployment) = self.deployment_mut(job) {
            deployment.status = status;
        }
    }

    fn judge(&mut self, deployment: DeploymentId, verdicts: Vec<(AllocId, Health)>) -> Result<(), Refusal> {
        let on_trial =
            |id| self.state.allocation(id).is_some_and(|it| it.is_present() && it.is_on_trial_in(deployment));
        if let Some(&(stranger, _)) = verdicts.iter().find(|(id, _)| !on_trial(*id)) {
            return Err(Refusal::NotOnTrial(stranger));
        }
        let stamp = self.now;
        for (id, health) in verdicts {
            self.edit_allocation(id, |allocation| {
                allocation
                    .trial
                    .iter_mut()
                    .for_each(|trial| trial.judgement = Some(Judgement { health, stamp }));
            });
        }
        Ok(())
    }
}

/// Those of the named groups that wait for promotion, if all their canaries are healthy.
fn promotable<'a>(
    deployment: &Deployment,
    names: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<String>, Refusal> {
    let mut waiting = Vec::new();
    for name in names {
        let group = deployment.groups.get(name).ok_or_else(|| Refusal::UnknownGroup(name.clone()))?;
        if !group.needs_promotion() || waiting.contains(name) {
            continue;
        }
        if !group.is_satisfied() {
            let (healthy, wanted) = (group.healthy, group.desired_canaries);
            return Err(Refusal::CanariesNotHealthy { group: name.clone(), healthy, wanted });
        }
        waiting.push(name.clone());
    }
    if waiting.is_empty() { Err(Refusal::NothingToPromote) } else { Ok(waiting) }
}
