//! What really happened, kept where no crash reaches, and the promises that it is held to.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use holdpoint_protocol::approval::{Decision, Gate};
use holdpoint_protocol::call::Impact;
use holdpoint_protocol::journal::{Event, Settlement};
use holdpoint_protocol::{Class, Digest, Step};
use serde_json::Value;

use crate::cleanups::{Cleanups, cleaned_by};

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
    /// A side effect is followed by its task's cleanup, however the task ends.
    CleanedUp,
    /// A cancelled run starts nothing but cleanups, and leaves no ticket open.
    CancelIsClean,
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
    cleanups: Cleanups,
    /// The side effects whose outcome was unknown when a process took the run up to cancel it.
    left_unknown: BTreeSet<(String, Step)>,
    /// How often each process has been told to cancel its run.
    pub(crate) cancels: BTreeMap<String, usize>,
    /// An old journal has been resumed, which need not come to a gate that a newer one showed.
    pub(crate) has_gone_back: bool,
    /// A step is due to run again, as a cleanup or by a person's word, so its gate may ask again.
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
    pub(crate) fn call(&mut self, step: &str, process: &str) -> usize {
        self.story.push(format!("    the world sees {step}"));
        let is_allowed = !self.cancels.contains_key(process) || cleaned_by(&step.into()).is_some();
        self.require(is_allowed, Promise::CancelIsClean, || {
            format!("{step} started after a cancel")
        });
        self.cleanups.call(&step.into(), process);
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
        let is_due = self.cleanups.succeed(&step.into());
        let is_allowed = times == 1 || is_due || self.has_lost_journals;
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

    /// What a person finds who looks whether the side effect `step` has happened.
    pub(crate) fn result_of(&self, step: &str) -> Option<Value> {
        let is_due = self.cleanups.is_due(&step.into());
        let result = self.successes.get(step)?.first();
        result.filter(|_| !is_due).cloned()
    }

    /// `process` reports a frame of its journal.
    pub(crate) fn see(&mut self, event: &Event, process: &str) {
        match event {
            Event::ApprovalDecided(decision) => {
                let Decision { task, actor, .. } = &**decision;
                self.story.push(format!("    {task} is decided by {actor}"));
                self.acknowledge(decision);
            }
            Event::ApprovalRetired(retired) => self.retire(retired.task.as_str(), retired.digest),
            Event::TaskStarted(started) if started.impact.is_some() => self.start(&started.task),
            // A process may have died before it reported a call, which a cancel then cleans up.
            Event::Inherited(inherited) if self.cancels.contains_key(process) => {
                for task in inherited.again.iter().filter_map(cleaned_by) {
                    self.start(&task);
                }
                let unknown = inherited.unsettled.iter().map(|it| it.task.clone());
                self.left_unknown
                    .extend(unknown.map(|step| (process.to_owned(), step)));
            }
            Event::Settled(settled) => self.settle(settled, process),
            Event::Logged(it) => self.story.push(format!("    {}: {}", it.task, it.message)),
            _ => {}
        }
    }

    fn start(&mut self, step: &Step) {
        self.has_asked_again |= self.cleanups.start(step);
    }

    fn settle(&mut self, settled: &Settlement, process: &str) {
        let (step, class) = (&settled.task, settled.outcome.class);
        if settled.impact == Some(Impact::Model) && class != Class::Cancelled {
            self.reported_model_calls.insert(step.to_string());
        }
        let Some(maker) = self.cleanups.owed_to(step) else {
            return;
        };
        let is_excused = match class {
            // A second cancel ends cleanups. A first one ends those that need a person's word.
            Class::Cancelled => {
                let is_unknown = self.left_unknown.contains(&(process.into(), step.clone()));
                self.cancels.get(process) > Some(&1) || self.may_ask_again() || is_unknown
            }
            // A process that died owes nothing, until the task is taken up again.
            Class::Skipped => maker != process,
            // A child workflow is judged by its own tasks.
            Class::Success | Class::Failure if settled.impact.is_none() => true,
            // All that the claim root knows of a cleanup is that it has succeeded.
            _ if self.has_lost_journals => true,
            Class::Success | Class::Failure => maker != process && self.has_gone_back,
        };
        self.require(is_excused, Promise::CleanedUp, || {
            format!("{step} ended in {class:?} without running")
        });
    }

    /// A person is about to say yes. It counts from now, since the reply may never come.
    pub(crate) fn approve(&mut self, gate: &Gate) {
        let tickets = self.approvals.entry(gate.task.to_string()).or_default();
        tickets.insert(gate.digest);
    }

    fn retire(&mut self, gate: &str, ticket: Digest) {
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
        let may_ask_again = self.may_ask_again();
        let mut earlier = self.acknowledged.iter().filter(|it| it.task == gate.task);
        let is_lost = earlier.any(|it| it.digest == gate.digest || !may_ask_again);
        self.require(!is_lost, Promise::NoAnswerLost, || {
            format!("{} asks again", gate.task)
        });
    }

    fn may_ask_again(&self) -> bool {
        self.has_asked_again || self.has_lost_journals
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
