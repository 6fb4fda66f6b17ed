//! What really happened, kept where no crash reaches, and the promises that it is held to.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use holdpoint_protocol::Digest;
use holdpoint_protocol::approval::{Decision, Gate};
use serde_json::Value;

/// What the runtime promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Promise {
    /// A ticket accepts one answer.
    OneDecision,
    /// A guarded side effect succeeds at most once for each approval, and never without one.
    OnceUnderOneDecision,
    /// No side effect, and no model call whose result was reported, is made again unasked.
    NeverRepeatedUnasked,
    /// An acknowledged answer is acted on, and is not asked for again.
    NoAnswerLost,
    /// A run ends as it would have with no interruption.
    SameResult,
    /// Following the replies finishes the run.
    CanBeFinished,
    /// Every journal verifies, and a finished request replays.
    SoundRecords,
}

/// A broken promise, and how it came about.
#[derive(Debug)]
pub(crate) struct Breach {
    pub(crate) promise: Promise,
    pub(crate) detail: String,
    pub(crate) story: String,
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// How often each side effect was called, and the value of each of its successes.
    calls: BTreeMap<String, usize>,
    pub(crate) successes: BTreeMap<String, Vec<Value>>,
    /// The tickets that a person has tried to approve, by gate.
    approvals: BTreeMap<String, BTreeSet<Digest>>,
    /// The decisions that a person has been told of.
    pub(crate) acknowledged: Vec<Decision>,
    reported_model_calls: BTreeSet<String>,
    /// A person has said to run a step again, so its gate may ask again.
    pub(crate) has_asked_again: bool,
    /// The run went on from a journal that cannot know all that it did. Only the claim root then
    /// stands between a side effect and its repetition.
    pub(crate) has_lost_journals: bool,
    pub(crate) story: Vec<String>,
    pub(crate) breach: Option<(Promise, String)>,
}

impl Ledger {
    /// Records the first promise that does not hold.
    pub(crate) fn require(
        &mut self,
        holds: bool,
        promise: Promise,
        detail: impl FnOnce() -> String,
    ) {
        if !holds && self.breach.is_none() {
            self.story.push(format!("!!! {promise:?}"));
            self.breach = Some((promise, detail()));
        }
    }

    /// Counts a call of a side effect, and says how many came before it.
    pub(crate) fn call(&mut self, step: &str) -> usize {
        self.story.push(format!("    the world sees {step}"));
        let calls = self.calls.entry(step.to_owned()).or_default();
        std::mem::replace(calls, *calls + 1)
    }

    pub(crate) fn succeed(&mut self, step: &str, guards: &str, value: Value) {
        let successes = self.successes.entry(step.to_owned()).or_default();
        successes.push(value);
        let times = successes.len();
        for gate in guards.split(',').filter(|gate| !gate.is_empty()) {
            let approvals = self.approvals.get(gate).map_or(0, BTreeSet::len);
            self.require(times <= approvals, Promise::OnceUnderOneDecision, || {
                format!("{step} succeeded {times} times under {approvals} approvals of {gate}")
            });
        }
        let is_allowed = times == 1 || self.has_lost_journals;
        self.require(is_allowed, Promise::NeverRepeatedUnasked, || {
            format!("{step} succeeded twice")
        });
    }

    pub(crate) fn call_model(&mut self, step: &str) {
        let is_allowed = !self.reported_model_calls.contains(step) || self.has_lost_journals;
        self.require(is_allowed, Promise::NeverRepeatedUnasked, || {
            format!("{step} was paid for twice")
        });
    }

    pub(crate) fn report_model_call(&mut self, step: &str) {
        self.reported_model_calls.insert(step.to_owned());
    }

    /// A person is about to say yes. It counts from now, since the reply may never come.
    pub(crate) fn approve(&mut self, gate: &Gate) {
        let tickets = self.approvals.entry(gate.task.to_string()).or_default();
        tickets.insert(gate.digest);
    }

    pub(crate) fn retire(&mut self, gate: &str, ticket: Digest) {
        self.approvals
            .entry(gate.to_owned())
            .or_default()
            .remove(&ticket);
        let is_open = self.decision_of(ticket).is_none();
        self.require(is_open, Promise::NoAnswerLost, || {
            format!("a decided ticket of {gate} was retired")
        });
    }

    pub(crate) fn acknowledge(&mut self, decision: &Decision) {
        match self.decision_of(decision.digest).cloned() {
            None => self.acknowledged.push(decision.clone()),
            Some(first) => self.require(first == *decision, Promise::OneDecision, || {
                format!(
                    "{} and {} both decided {}",
                    first.actor, decision.actor, first.task
                )
            }),
        }
    }

    /// A person is shown `gate` as waiting for an answer.
    pub(crate) fn show(&mut self, gate: &Gate) {
        let may_ask_again = self.has_asked_again || self.has_lost_journals;
        let mut earlier = self.acknowledged.iter().filter(|it| it.task == gate.task);
        let is_lost = earlier.any(|it| it.digest == gate.digest || !may_ask_again);
        self.require(!is_lost, Promise::NoAnswerLost, || {
            format!("{} asks again", gate.task)
        });
    }

    fn decision_of(&self, ticket: Digest) -> Option<&Decision> {
        self.acknowledged.iter().find(|it| it.digest == ticket)
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}\n{}", self.promise, self.detail, self.story)
    }
}
