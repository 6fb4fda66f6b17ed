//! A gate from its question to its answer, or to its withdrawal.

use std::sync::Arc;

use holdpoint_language::catalogue::{MAX_APPROVALS, PROMPT_TOOL};
use holdpoint_protocol::approval::{Decision, Gate, Question};
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::{Step, Timestamp};
use serde_json::Value;

use super::{Approval, Standing, refusal};
use crate::content::Position;
use crate::run::job::{Body, State};
use crate::run::{Command, JobId, Run};

/// A gate that needs a ticket.
#[derive(Debug)]
pub struct Ask {
    /// Masked.
    pub question: Question,
    pub default: Option<Value>,
    /// The gate's newest ticket that the run knows of.
    pub known: Option<Gate>,
    /// That ticket's decision has been used up, so only a later generation will do.
    pub spent: bool,
}

impl Run {
    /// What a waiting gate asks.
    pub fn ask(&self, gate: &Step) -> Option<Ask> {
        let approval = self.approvals.by_step.get(gate)?;
        let default = match &approval.standing {
            Standing::Asking { default, .. } => default.clone(),
            Standing::AskingAgain { .. } => None,
            Standing::Decided { .. } | Standing::Overturned | Standing::Withdrawn => return None,
        };
        Some(Ask {
            question: self.secrets.mask(approval.site.question.clone()),
            default: self.secrets.mask(default),
            known: approval.gate.clone(),
            spent: approval.is_spent,
        })
    }

    /// `gate` is now the ticket of its step.
    pub fn ticketed(&mut self, gate: Gate) {
        if let Some(approval) = self.approvals.by_step.get_mut(&gate.task) {
            approval.gate = Some(gate);
            approval.is_spent = false;
        }
    }

    /// The ticket of a waiting gate has been decided.
    pub fn decided(&mut self, decision: Decision, now: Timestamp) {
        self.at(now, |run| {
            let Some(approval) = run.approvals.by_step.get_mut(&decision.task) else {
                return;
            };
            let answer = decision.answer.clone();
            let is_enclosed = matches!(approval.site.position, Position::Enclosed { .. });
            let decided = Standing::Decided {
                decision,
                verified: false,
            };
            match &approval.standing {
                &Standing::Asking { job, .. } => {
                    approval.standing = decided;
                    run.pass_gate(job);
                    run.accept(job, Arc::new(run.secrets.unmask(answer)), None);
                }
                Standing::AskingAgain { answer: used } if *used == answer || is_enclosed => {
                    approval.standing = decided;
                    run.offer_blocked();
                }
                Standing::AskingAgain { .. } => {
                    approval.standing = Standing::Overturned;
                    run.command(Command::Restart);
                }
                Standing::Decided { .. } | Standing::Overturned | Standing::Withdrawn => {}
            }
        });
    }

    pub(in crate::run) fn open_gate(
        &mut self,
        id: JobId,
        question: Question,
        default: Option<Value>,
    ) {
        let step = self.jobs[id].step.clone();
        if self.approvals.count_with(&step) > MAX_APPROVALS {
            let message =
                format!("approval.rate_limited: a run may ask at most {MAX_APPROVALS} approvals");
            return self.fail_attempt(id, refusal(message), false);
        }
        self.announce(id);
        self.jobs[id].facts.input_hash = Some(self.hash_question(&question));
        let started = self.opening(id, format!("invoke · {PROMPT_TOOL}"), None);
        self.emit(Event::TaskStarted(started));

        let (gate, is_spent) = self.take_newest_ticket(&step);
        let approval = Approval {
            site: self.site(id, question),
            gate,
            is_spent,
            standing: Standing::Asking { job: id, default },
            lineage: self.jobs[id].lineage.clone(),
        };
        self.approvals.insert(step.clone(), approval);
        let job = &mut self.jobs[id];
        job.state = State::Open;
        job.body = Body::Gate;
        self.command(Command::Ask(step));
    }

    /// Retires the ticket of `gate`, if it waits.
    pub(in crate::run) fn withdraw_gate(&mut self, gate: &Step) {
        let approval = self.approvals.by_step.get_mut(gate);
        let Some(approval) = approval.filter(|approval| approval.is_waiting()) else {
            return;
        };
        approval.standing = Standing::Withdrawn;
        if let Some(ticket) = approval.gate.clone() {
            self.command(Command::Retire(Box::new(ticket)));
        }
        self.offer_blocked();
    }

    pub(in crate::run) fn withdraw_all_gates(&mut self) {
        let reached: Vec<_> = self.approvals.by_step.keys().cloned().collect();
        for gate in &reached {
            self.withdraw_gate(gate);
        }
        let unreached = std::mem::take(&mut self.memory.gates).into_values();
        for known in unreached.filter(|known| known.decision.is_none()) {
            self.command(Command::Retire(Box::new(known.gate)));
        }
    }

    /// The newest ticket of a gate that is about to ask, and whether its decision is used up.
    fn take_newest_ticket(&mut self, gate: &Step) -> (Option<Gate>, bool) {
        // A retry of the step around it goes on under the last decision, never an earlier one.
        if let Some(earlier) = self.approvals.by_step.get_mut(gate) {
            return (earlier.gate.take(), earlier.is_spent);
        }
        match self.memory.gates.remove(gate) {
            Some(known) => (Some(known.gate), known.decision.is_some()),
            None => (None, false),
        }
    }
}
