//! Gates: who waits for which answer, and which decisions guard a side effect.
//!
//! The engine never mints or judges a ticket. It asks, and is told of tickets and decisions.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdpoint_language::TaskId;
use holdpoint_protocol::approval::{Decision, Gate, Question};
use holdpoint_protocol::call::ToolCall;
use holdpoint_protocol::journal::{Event, KnownGate, Logged};
use holdpoint_protocol::{Category, Digest, Failure, Step, Timestamp};
use serde_json::{Value, json};

use super::job::{Body, Role, State};
use super::prepare::Prepared;
use super::{Command, Guard, InstanceId, JobId, Run};
use crate::lineage::Lineage;
use crate::{AfterFailure, Content};

/// The spec's code for whatever the approval law refuses.
pub(super) const APPROVAL_LAW: &str = "NIKA-SEC-010";

/// The most gates that one run may ask, so that nobody is worn down into approving.
const MAX_APPROVALS: usize = 5;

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

/// Where a gate stands, which is all that its content is made from.
pub(crate) struct Site {
    pub(crate) instance: InstanceId,
    pub(crate) task: TaskId,
    pub(crate) item: Option<(usize, Value)>,
    pub(crate) question: Question,
    /// For an agent's prompt, the tool calls that it has asked for after it.
    pub(crate) agent_calls: Option<Vec<ToolCall>>,
}

pub(super) struct Approval {
    /// `None` for a gate inside a step that was reused whole.
    site: Option<Site>,
    default: Option<Value>,
    gate: Option<Gate>,
    /// That ticket's decision has been used up.
    is_spent: bool,
    standing: Standing,
    /// What the gate itself is downstream of.
    lineage: Lineage,
}

enum Standing {
    /// Its own job waits for the answer.
    Asking(JobId),
    Decided {
        decision: Decision,
        /// The content has been found unchanged since, with every bound value settled.
        verified: bool,
    },
    /// Its task has settled with this answer, and a side effect needs it given again.
    AskingAgain { answer: Value },
    /// Nothing waits for it, or the run must restart before anything may.
    Closed,
}

impl Standing {
    fn is_waiting(&self) -> bool {
        matches!(self, Self::Asking(_) | Self::AskingAgain { .. })
    }
}

impl Run {
    /// What a waiting gate asks.
    pub fn ask(&self, gate: &Step) -> Option<Ask> {
        let approval = self.approvals.get(gate)?;
        let default = match approval.standing {
            Standing::Asking(_) => approval.default.clone(),
            Standing::AskingAgain { .. } => None,
            Standing::Decided { .. } | Standing::Closed => return None,
        };
        let question = self.secrets.mask(approval.site.as_ref()?.question.clone());
        Some(Ask {
            question,
            default: self.secrets.mask(default),
            known: approval.gate.clone(),
            spent: approval.is_spent,
        })
    }

    /// What a ticket of this gate would bind and show, as things stand.
    pub fn content(&self, gate: &Step) -> Option<Content<'_>> {
        Some(Content::of(self, self.approvals.get(gate)?.site.as_ref()?))
    }

    /// The tickets that wait for an answer, in the order in which their gates were reached.
    pub fn waiting_gates(&self) -> impl Iterator<Item = &Gate> {
        let waiting = self
            .approvals
            .values()
            .filter(|approval| approval.standing.is_waiting());
        waiting.filter_map(|approval| approval.gate.as_ref().filter(|_| !approval.is_spent))
    }

    /// The decisions that stand.
    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.approvals
            .values()
            .filter_map(|approval| match &approval.standing {
                Standing::Decided { decision, .. } => Some(decision),
                _ => None,
            })
    }

    /// `gate` is now the ticket of its step.
    pub fn ticketed(&mut self, gate: Gate) {
        if let Some(approval) = self.approvals.get_mut(&gate.task) {
            (approval.gate, approval.is_spent) = (Some(gate), false);
        }
    }

    /// The ticket of a waiting gate has been decided.
    pub fn decided(&mut self, decision: Decision, now: Timestamp) {
        self.at(now, |run| {
            let Some(approval) = run.approvals.get_mut(&decision.task) else {
                return;
            };
            let answer = decision.answer.clone();
            let decided = Standing::Decided {
                decision,
                verified: false,
            };
            match std::mem::replace(&mut approval.standing, decided) {
                Standing::Asking(job) => {
                    run.pass_gate(job);
                    run.accept(job, Arc::new(run.secrets.unmask(answer)), None);
                }
                Standing::AskingAgain { answer: used } if used == answer => {
                    for job in std::mem::take(&mut run.blocked) {
                        run.command(Command::Offer(job));
                    }
                }
                Standing::AskingAgain { .. } => {
                    approval.standing = Standing::Closed;
                    run.command(Command::Restart);
                }
                unchanged => approval.standing = unchanged,
            }
        });
    }

    /// Has `gates` ask again before the offered side effect `id` may start, and journals why.
    pub fn ask_again(&mut self, id: JobId, gates: &[Step], why: &str) {
        self.blocked.push(id);
        for gate in gates {
            let Some(approval) = self.approvals.get_mut(gate) else {
                continue;
            };
            let Standing::Decided { decision, .. } = &approval.standing else {
                continue;
            };
            if approval.site.is_none() {
                let message =
                    format!("{why}, and `{gate}` cannot ask again: resume with --from '{gate}'");
                let error = Failure::new(APPROVAL_LAW, Category::SecurityError, message);
                return self.at(self.now, |run| {
                    run.hold_failure(id, error, AfterFailure::Fail, false);
                });
            }
            approval.standing = Standing::AskingAgain {
                answer: decision.answer.clone(),
            };
            approval.is_spent = true;
            let (task, level) = (gate.clone(), "warn".to_owned());
            let message = format!("this gate asks again: {why}");
            self.emit(Event::Logged(Logged {
                task,
                level,
                message,
                data: None,
            }));
            self.command(Command::Ask(gate.clone()));
        }
    }

    pub(super) fn open_gate(&mut self, id: JobId, question: Question, default: Option<Value>) {
        let step = self.jobs[id].step.clone();
        let declared: BTreeSet<_> = self
            .approvals
            .keys()
            .chain([&step])
            .map(declaration)
            .collect();
        if declared.len() > MAX_APPROVALS {
            let message =
                format!("approval.rate_limited: a run may ask at most {MAX_APPROVALS} approvals");
            let error = Failure::new(APPROVAL_LAW, Category::SecurityError, message);
            return self.fail_attempt(id, error, false);
        }
        self.announce(id);
        self.jobs[id].facts.input_hash = Some(self.hash_question(&question));
        let started = self.opening(id, format!("invoke · {}", crate::answer::PROMPT_TOOL), None);
        self.emit(Event::TaskStarted(started));

        let known = self.memory.gates.remove(&step);
        let is_spent = known.as_ref().is_some_and(|known| known.decision.is_some());
        let approval = Approval {
            site: Some(self.site(id, question)),
            default,
            gate: known.map(|known| known.gate),
            is_spent,
            standing: Standing::Asking(id),
            lineage: self.jobs[id].lineage.clone(),
        };
        self.approvals.insert(step.clone(), approval);
        let job = &mut self.jobs[id];
        (job.state, job.body) = (State::Open, Body::Gate);
        self.command(Command::Ask(step));
    }

    pub(super) fn is_asking(&self) -> bool {
        self.approvals
            .values()
            .any(|approval| approval.standing.is_waiting())
    }

    /// Whether an earlier journal holds a decision of this gate.
    pub(super) fn is_decided(&self, gate: &Step) -> bool {
        self.memory
            .gates
            .get(gate)
            .is_some_and(|known| known.decision.is_some())
    }

    /// Puts back the decisions of a reused job, so that they guard what follows it.
    pub(super) fn restore_gates(&mut self, id: JobId, prepared: Prepared) {
        // A turn's tool calls are named as its parts, but are jobs of their own.
        if matches!(self.jobs[id].role, Role::Turn) {
            return;
        }
        let step = self.jobs[id].step.clone();
        let mut site = match prepared {
            Prepared::Gate { question, .. } => Some(self.site(id, question)),
            _ => None,
        };
        let is_gate = site.is_some();
        let following = self
            .memory
            .gates
            .range(step.clone()..)
            .map(|(gate, _)| gate);
        let alike = following.take_while(|gate| gate.as_str().starts_with(step.as_str()));
        let inside: Vec<_> = alike
            .filter(|gate| gate.is_within(&step))
            .cloned()
            .collect();
        for name in inside {
            let Some(KnownGate {
                gate,
                decision: Some(decision),
            }) = self.memory.gates.remove(&name)
            else {
                continue;
            };
            let approval = Approval {
                site: site.take(),
                default: None,
                gate: Some(gate),
                is_spent: false,
                standing: Standing::Decided {
                    decision,
                    verified: !is_gate,
                },
                lineage: self.jobs[id].lineage.clone(),
            };
            self.approvals.insert(name.clone(), approval);
            if is_gate {
                self.pass_gate(id);
            } else {
                self.jobs[id].lineage.add_gate(name);
            }
        }
    }

    /// The decisions that guard the offered side effect `id`, each checked against what it bound.
    /// `None` if one has to be asked for again first.
    pub(super) fn guards(&mut self, id: JobId) -> Option<Vec<Guard>> {
        let gates: Vec<_> = self.jobs[id].lineage.gates().cloned().collect();
        let guards: Vec<_> = gates.iter().map(|gate| self.guard(id, gate)).collect();
        let guards: Option<Vec<_>> = guards.into_iter().collect();
        if guards.is_none() && !self.blocked.contains(&id) {
            self.blocked.push(id);
        }
        guards
    }

    /// Refuses a side effect that follows a denial and that an override may have let in.
    pub(super) fn bar(&self, id: JobId) -> Option<Failure> {
        let lineage = &self.jobs[id].lineage;
        lineage.gates().find_map(|gate| {
            let approval = self.approvals.get(gate)?;
            let Standing::Decided { decision, .. } = &approval.standing else {
                return None;
            };
            let is_unseen = |step: &&Step| !approval.lineage.overrides().any(|seen| seen == *step);
            let step = lineage
                .overrides()
                .find(is_unseen)
                .filter(|_| decision.answer == false)?;
            let message = format!(
                "`{gate}` was denied, and the override of `{step}` cannot admit what it guards"
            );
            Some(Failure::new(APPROVAL_LAW, Category::SecurityError, message))
        })
    }

    /// An override may have changed what any decision bound.
    pub(super) fn doubt_decisions(&mut self) {
        for approval in self
            .approvals
            .values_mut()
            .filter(|approval| approval.site.is_some())
        {
            if let Standing::Decided { verified, .. } = &mut approval.standing {
                *verified = false;
            }
        }
    }

    pub(super) fn withdraw_gate(&mut self, id: JobId) {
        self.withdraw(&self.jobs[id].step.clone());
    }

    pub(super) fn withdraw_all_gates(&mut self) {
        for gate in self.approvals.keys().cloned().collect::<Vec<_>>() {
            self.withdraw(&gate);
        }
        let unreached = std::mem::take(&mut self.memory.gates).into_values();
        for known in unreached.filter(|known| known.decision.is_none()) {
            self.command(Command::Retire(Box::new(known.gate)));
        }
    }

    pub(crate) fn hash_question(&self, question: &Question) -> Digest {
        self.hash_input(json!(question))
    }

    fn withdraw(&mut self, gate: &Step) {
        if let Some(approval) = self.approvals.get_mut(gate)
            && approval.standing.is_waiting()
        {
            approval.standing = Standing::Closed;
            let retire = approval
                .gate
                .clone()
                .map(|gate| Command::Retire(Box::new(gate)));
            self.outputs.extend(retire.map(super::Output::Command));
        }
    }

    fn guard(&mut self, id: JobId, gate: &Step) -> Option<Guard> {
        let approval = self.approvals.get(gate)?;
        let Standing::Decided { decision, verified } = &approval.standing else {
            return None;
        };
        let guard = Guard {
            gate: gate.clone(),
            decision: decision.digest,
        };
        if *verified {
            return Some(guard);
        }
        let difference = self
            .content(gate)?
            .difference(&approval.gate.as_ref()?.bound);
        if !difference.changed.is_empty() {
            let why = format!(
                "{} changed after it was answered",
                difference.changed.join(", ")
            );
            self.ask_again(id, std::slice::from_ref(gate), &why);
            return None;
        }
        if let Standing::Decided { verified, .. } = &mut self.approvals.get_mut(gate)?.standing {
            *verified = difference.unsettled.is_empty();
        }
        Some(guard)
    }

    /// An agent's prompt adds to the gates that guard the agent; a declared gate takes over.
    fn pass_gate(&mut self, id: JobId) {
        let job = &mut self.jobs[id];
        if job.is_inside_agent() {
            job.lineage.add_gate(job.step.clone());
        } else {
            job.lineage.pass_gate(job.step.clone());
        }
    }

    fn site(&self, id: JobId, question: Question) -> Site {
        let job = &self.jobs[id];
        let agent = self.agent_around(job);
        let iteration = job
            .parent
            .filter(|_| agent.is_some())
            .map_or(job, |agent| &self.jobs[agent]);
        Site {
            instance: job.instance,
            task: job.task,
            item: iteration.item().map(|(index, item)| (index, item.clone())),
            question,
            agent_calls: agent.map(|agent| {
                agent
                    .requested()
                    .skip(1)
                    .map(|next| next.call.clone())
                    .collect()
            }),
        }
    }
}

/// A gate's step without its iterations, which all count as one approval.
fn declaration(gate: &Step) -> String {
    gate.as_str().split(['[', ']']).step_by(2).collect()
}
