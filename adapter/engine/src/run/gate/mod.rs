//! Gates: who waits for which answer (`asking`), and which decisions guard a side effect (`guards`).
//!
//! The engine never mints or judges a ticket. It asks, and is told of tickets and decisions.

mod asking;
mod guards;

use std::collections::BTreeSet;

use holdpoint_protocol::approval::{Decision, Gate, Question};
use holdpoint_protocol::{Category, Digest, Failure, Step};
use indexmap::IndexMap;
use serde_json::{Value, json};

pub use self::asking::Ask;
pub use self::guards::Guard;
use super::{JobId, Run};
use crate::Content;
use crate::content::{Position, Site};
use crate::lineage::Lineage;

/// The spec's code for whatever the approval law refuses.
pub(super) const APPROVAL_LAW: &str = "NIKA-SEC-010";

/// The gates that a run has reached.
#[derive(Default)]
pub(super) struct Approvals {
    /// In the order in which they were reached.
    by_step: IndexMap<Step, Approval>,
    /// The same gates, with the iterations of each as one.
    declared: BTreeSet<String>,
    /// Side effects that wait for a gate that has asked again.
    blocked: BTreeSet<JobId>,
}

struct Approval {
    site: Site,
    /// Its newest ticket.
    gate: Option<Gate>,
    /// That ticket's decision has been used up.
    is_spent: bool,
    standing: Standing,
    /// What the gate itself is downstream of.
    lineage: Lineage,
}

enum Standing {
    /// Its own job waits for the answer.
    Asking { job: JobId, default: Option<Value> },
    Decided {
        decision: Decision,
        /// The content has been found unchanged since, with every bound value settled.
        verified: bool,
    },
    /// Its task has settled with this answer, and a side effect needs it given again.
    AskingAgain { answer: Value },
    /// Asked again, it got another answer, and the run must restart before anything may rely on it.
    Overturned,
    /// It was cancelled while it waited.
    Withdrawn,
}

impl Approvals {
    pub(super) fn any_waits(&self) -> bool {
        self.by_step.values().any(Approval::is_waiting)
    }

    /// An override may have changed what any decision bound.
    pub(super) fn doubt(&mut self) {
        for approval in self.by_step.values_mut() {
            approval.set_verified(false);
        }
    }

    fn insert(&mut self, gate: Step, approval: Approval) {
        self.declared.insert(declaration(&gate));
        self.by_step.insert(gate, approval);
    }

    /// How many approvals the run will have asked for, once `gate` has asked.
    fn count_with(&self, gate: &Step) -> usize {
        self.declared.len() + usize::from(!self.declared.contains(&declaration(gate)))
    }
}

impl Approval {
    fn is_waiting(&self) -> bool {
        matches!(
            self.standing,
            Standing::Asking { .. } | Standing::AskingAgain { .. }
        )
    }

    fn decision(&self) -> Option<&Decision> {
        match &self.standing {
            Standing::Decided { decision, .. } => Some(decision),
            _ => None,
        }
    }

    fn is_contradicted_by(&self, decision: &Decision) -> bool {
        matches!(&self.site.position, Position::Enclosed { answer } if *answer != decision.answer)
    }

    fn set_verified(&mut self, is_verified: bool) {
        if let Standing::Decided { verified, .. } = &mut self.standing {
            *verified = is_verified;
        }
    }
}

impl Run {
    /// What a ticket of this gate would bind and show, as things stand.
    pub fn content(&self, gate: &Step) -> Option<Content<'_>> {
        Some(Content::of(self, &self.approvals.by_step.get(gate)?.site))
    }

    /// The tickets that wait for an answer, in the order in which their gates were reached.
    pub fn waiting_gates(&self) -> impl Iterator<Item = &Gate> {
        let approvals = self.approvals.by_step.values();
        approvals
            .filter(|approval| approval.is_waiting() && !approval.is_spent)
            .filter_map(|approval| approval.gate.as_ref())
    }

    /// The decisions that stand.
    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.approvals
            .by_step
            .values()
            .filter_map(Approval::decision)
    }

    pub(crate) fn hash_question(&self, question: &Question) -> Digest {
        self.hash_input(json!(question))
    }

    /// The site of the gate whose own job is `id`.
    fn site(&self, id: JobId, question: Question) -> Site {
        let job = &self.jobs[id];
        let (position, iteration) = match self.agent_around(job).zip(job.parent) {
            Some((agent, parent)) => {
                let next_calls = agent.calls_after_this().cloned().collect();
                (Position::InAgent { next_calls }, &self.jobs[parent])
            }
            None => (Position::Declared, job),
        };
        Site {
            instance: job.instance,
            task: job.task,
            item: iteration.item().map(|(index, item)| (index, item.clone())),
            question,
            position,
        }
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
}

fn refusal(message: String) -> Failure {
    Failure::new(APPROVAL_LAW, Category::SecurityError, message)
}

/// A gate's step without its iterations, which all count as one approval.
fn declaration(gate: &Step) -> String {
    gate.as_str().split(['[', ']']).step_by(2).collect()
}
