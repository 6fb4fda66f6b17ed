//! Holds steps for a debugger, describes them, and lets them go on.

use std::sync::Arc;

use holdpoint_language::permits::Permits;
use holdpoint_protocol::{Outcome, Timestamp};

use super::dispatch::impact_of;
use super::job::State;
use super::prepare::Prepared;
use super::{Command, JobId, Phase, Run};
use crate::{Hold, HoldId, HoldKind, Plan};

impl Run {
    /// The holds, depth first in the workflow's stable order.
    pub fn holds(&self) -> impl Iterator<Item = HoldId> {
        let finish = match self.phase {
            Phase::Finishing(hold) => Some(hold),
            Phase::Running | Phase::Ended => None,
        };
        self.holds.values().copied().chain(finish)
    }

    /// What is held, as it would go on now. Secrets are masked.
    pub fn hold(&self, hold: HoldId) -> Option<Hold> {
        if self.phase == Phase::Finishing(hold) {
            return Some(Hold {
                id: hold,
                step: None,
                attempt: 1,
                kind: HoldKind::Finish,
            });
        }
        let id = self.jobs.held(hold)?;
        let job = &self.jobs[id];
        let kind = match &job.state {
            &State::Failed {
                ref error,
                next,
                propagated,
            } => HoldKind::Failed {
                error: self.secrets.mask((**error).clone()),
                next,
                propagated,
            },
            _ => HoldKind::Before(self.plan(id)),
        };
        Some(Hold {
            id: hold,
            step: Some(job.step.clone()),
            attempt: job.attempt,
            kind,
        })
    }

    /// The job of a hold, and the permits that its call would have.
    pub fn held_job(&self, hold: HoldId) -> Option<(JobId, Arc<Permits>)> {
        let id = self.jobs.held(hold)?;
        Some((
            id,
            Arc::clone(&self.instances[self.jobs[id].instance].permits),
        ))
    }

    pub fn release(&mut self, hold: HoldId, now: Timestamp) {
        self.at(now, |run| {
            if run.phase == Phase::Finishing(hold) {
                return run.end();
            }
            let Some(id) = run.jobs.held(hold) else {
                return;
            };
            run.unhold_job(id);
            match std::mem::replace(&mut run.jobs[id].state, State::Ready) {
                State::Failed { error, next, .. } => run.act_on_failure(id, *error, next),
                _ => run.start(id, run.prepare(id)),
            }
        });
    }

    /// Skips a held step, because a person turned down what it would do.
    pub fn discard(&mut self, hold: HoldId, now: Timestamp) {
        if let Some(id) = self.jobs.held(hold) {
            self.jobs[id].facts.why = Some("a person discarded its change".to_owned());
            self.at(now, |run| run.settle(id, Outcome::skipped(None), None));
        }
    }

    pub(super) fn hold_job(&mut self, id: JobId) {
        self.announce(id);
        let hold = self.jobs.hold(id);
        self.holds.insert(self.jobs.rank(id), hold);
        self.command(Command::Held(hold));
    }

    pub(super) fn unhold_job(&mut self, id: JobId) {
        if self.jobs.unhold(id) {
            self.holds.remove(&self.jobs.rank(id));
        }
    }

    fn plan(&self, id: JobId) -> Plan {
        let secrets = &self.secrets;
        match self.prepare(id) {
            Prepared::Skip(why) => Plan::Skip {
                why: secrets.mask(why),
            },
            Prepared::Refuse(error) | Prepared::Fail(error) => Plan::Fail(secrets.mask(error)),
            Prepared::FanOut(items) => Plan::FanOut { items: items.len() },
            Prepared::Gate { question, .. } => Plan::Gate(secrets.mask(question)),
            Prepared::Call { call, .. } => Plan::Call {
                impact: impact_of(&call),
                call: secrets.mask(call),
            },
        }
    }
}
