//! Lets a side effect start only under decisions that still bind what it will do.

use holdpoint_protocol::journal::{Event, Logged};
use holdpoint_protocol::{Cancellation, Digest, Failure, Outcome, Step};

use super::{Approval, Standing, refusal};
use crate::content::{Position, Site};
use crate::run::job::Role;
use crate::run::prepare::Prepared;
use crate::run::{Command, JobId, Run};
use crate::{AfterFailure, Content};

/// A decided gate that guards a side effect.
#[derive(Clone, Debug)]
pub struct Guard {
    pub gate: Step,
    /// The digest of the decided ticket.
    pub decision: Digest,
}

/// Why a gate does not release a side effect.
enum Objection {
    /// It has asked again, and the answer is to come.
    Undecided,
    Withdrawn,
    /// Asked again, it got another answer, which the step around it has ended too early to heed.
    Contradicted,
    /// These parts of its content are not those that were answered.
    Changed(Vec<String>),
}

impl Run {
    /// Has `gates` ask again before the offered side effect `id` may start, and journals why.
    pub fn ask_again(&mut self, id: JobId, gates: &[Step], why: &str) {
        self.at(self.now, |run| run.block(id, gates, why));
    }

    /// The decisions that guard the offered side effect `id`, each checked against what it bound.
    /// `None` if it has to wait for one, or has been given up.
    pub(in crate::run) fn guards(&mut self, id: JobId) -> Option<Vec<Guard>> {
        let gates: Vec<_> = self.jobs[id].lineage.gates().cloned().collect();
        let mut guards = Vec::new();
        for gate in &gates {
            match self.guard(gate) {
                Ok(guard) => guards.push(guard),
                Err(Objection::Undecided) => {
                    self.approvals.blocked.insert(id);
                }
                Err(Objection::Changed(parts)) => {
                    let why = format!("{} changed after it was answered", parts.join(", "));
                    if !self.block(id, std::slice::from_ref(gate), &why) {
                        return None;
                    }
                }
                Err(Objection::Contradicted) => {
                    let message = format!(
                        "`{gate}` was answered otherwise after the step around it had ended: resume with --from '{gate}'"
                    );
                    self.hold_failure(id, refusal(message), AfterFailure::Fail, false);
                    return None;
                }
                Err(Objection::Withdrawn) => {
                    self.jobs[id].facts.why = Some(format!("`{gate}` was cancelled unanswered"));
                    self.settle(id, Outcome::cancelled(Cancellation::Upstream), None);
                    return None;
                }
            }
        }
        (guards.len() == gates.len()).then_some(guards)
    }

    /// Refuses a side effect that follows a denial and that an override may have let in.
    pub(in crate::run) fn bar(&self, id: JobId) -> Option<Failure> {
        let lineage = &self.jobs[id].lineage;
        lineage.gates().find_map(|gate| {
            let approval = self.approvals.by_step.get(gate)?;
            if approval.decision()?.answer != false {
                return None;
            }
            let precedes_gate = |step| approval.lineage.overrides().any(|seen| seen == step);
            let step = lineage.overrides().find(|&step| !precedes_gate(step))?;
            Some(refusal(format!(
                "`{gate}` was denied, and the override of `{step}` cannot admit what it guards"
            )))
        })
    }

    /// Puts back the decisions of a reused job, so that they guard what follows it.
    pub(in crate::run) fn restore_gates(&mut self, id: JobId, prepared: Prepared) {
        // A turn's tool calls are named as its parts, but are jobs of their own.
        if matches!(self.jobs[id].role, Role::Turn) {
            return;
        }
        let own_question = match prepared {
            Prepared::Gate { question, .. } => Some(question),
            _ => None,
        };
        for known in self.memory.take_gates(&self.jobs[id].step) {
            let decided = known.decision.as_ref().map(|it| it.answer.clone());
            let Some(answer) = known.earlier_answer.or(decided) else {
                continue;
            };
            let step = known.gate.task.clone();
            let standing = if let Some(decision) = known.decision {
                Standing::Decided {
                    decision,
                    verified: false,
                }
            } else {
                self.command(Command::Ask(step.clone()));
                Standing::AskingAgain {
                    answer: answer.clone(),
                }
            };
            let site = match &own_question {
                Some(question) => self.site(id, question.clone()),
                None => Site {
                    item: None,
                    position: Position::Enclosed { answer },
                    ..self.site(id, known.gate.question.clone())
                },
            };
            let approval = Approval {
                site,
                gate: Some(known.gate),
                is_spent: false,
                standing,
                lineage: self.jobs[id].lineage.clone(),
            };
            self.approvals.insert(step.clone(), approval);
            if own_question.is_some() {
                self.pass_gate(id);
            } else {
                self.jobs[id].lineage.add_gate(step);
            }
        }
    }

    /// A gate's standing has changed, so the side effects that waited are judged again.
    pub(super) fn offer_blocked(&mut self) {
        for job in std::mem::take(&mut self.approvals.blocked) {
            self.command(Command::Offer(job));
        }
    }

    fn guard(&mut self, gate: &Step) -> Result<Guard, Objection> {
        let approval = &self.approvals.by_step[gate];
        let (decision, is_verified) = match &approval.standing {
            Standing::Decided { decision, .. } if approval.is_contradicted_by(decision) => {
                return Err(Objection::Contradicted);
            }
            Standing::Decided { decision, verified } => (decision.digest, *verified),
            Standing::Withdrawn => return Err(Objection::Withdrawn),
            _ => return Err(Objection::Undecided),
        };
        if !is_verified {
            let ticket = approval.gate.as_ref().ok_or(Objection::Undecided)?;
            let difference = Content::of(self, &approval.site).difference(&ticket.bound);
            if !difference.changed.is_empty() {
                return Err(Objection::Changed(difference.changed));
            }
            self.approvals.by_step[gate].set_verified(difference.unsettled.is_empty());
        }
        let gate = gate.clone();
        Ok(Guard { gate, decision })
    }

    /// Has `id` wait until `gates` have been answered again. Whether it waits: it ends instead if
    /// the run has been cancelled.
    fn block(&mut self, id: JobId, gates: &[Step], why: &str) -> bool {
        if self.instances[0].stopping.is_some() {
            self.jobs[id].facts.why = Some(format!("{why}, and a cancelled run asks nobody"));
            self.settle(id, Outcome::cancelled(Cancellation::Operator), None);
            return false;
        }
        self.approvals.blocked.insert(id);
        for gate in gates {
            self.reopen(gate, why);
        }
        true
    }

    fn reopen(&mut self, gate: &Step, why: &str) {
        let Some(approval) = self.approvals.by_step.get_mut(gate) else {
            return;
        };
        let Some(answer) = approval.decision().map(|decision| decision.answer.clone()) else {
            return;
        };
        approval.standing = Standing::AskingAgain { answer };
        approval.is_spent = true;
        self.emit(Event::Logged(Logged {
            task: gate.clone(),
            level: "warn".to_owned(),
            message: format!("this gate asks again: {why}"),
            data: None,
        }));
        self.command(Command::Ask(gate.clone()));
    }
}
