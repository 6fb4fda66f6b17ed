//! Folds a journal's events into a memory.

use std::sync::Arc;

use holdpoint_protocol::approval::{Decision, Gate};
use holdpoint_protocol::call::Impact;
use holdpoint_protocol::journal::{CallReturned, Event, KnownGate, Settlement};
use holdpoint_protocol::{Category, Class};

use super::Memory;
use crate::content::QUESTION;

impl Memory {
    pub fn apply(&mut self, event: Event) {
        event.track_effects(&mut self.unsettled);
        match event {
            Event::Inherited(inherited) => *self = Self::from(*inherited),
            Event::TaskStarted(started) if started.impact.is_some() => {
                self.settled.remove(&started.task);
                self.returned.remove(&started.task);
                for cleanup in &started.cleanups_due {
                    self.renew(cleanup);
                }
            }
            Event::CallReturned(returned) => self.keep(returned),
            Event::Settled(settled) => self.settle(*settled),
            Event::ApprovalRequested(gate) => self.ask(*gate),
            Event::ApprovalDecided(decision) => self.decide(*decision),
            Event::Ended(_) => self.settled.retain(|_, settled| outlasts_the_run(settled)),
            _ => {}
        }
    }

    pub(super) fn keep(&mut self, returned: CallReturned) {
        self.unsettled.remove(&returned.task);
        self.returned.insert(returned.task.clone(), returned);
    }

    pub(super) fn settle(&mut self, settled: Settlement) {
        let step = settled.task.clone();
        if settled.input_hash.is_none() || settled.outcome.class == Class::Cancelled {
            return;
        }
        if settled.outcome.class == Class::Success {
            self.again.remove(&step);
            if let Some(known) = self.gates.get_mut(&step) {
                known.earlier_answer = None;
            }
        }
        // The result that an override replaces comes back if the override is dropped.
        let overridden = settled.overridden;
        if let Some(real) = self.settled.insert(step.clone(), settled)
            && overridden
            && !real.overridden
            && let (Some(input_hash), Some(value)) = (real.input_hash, real.outcome.payload.value)
        {
            self.keep(CallReturned {
                task: step,
                input_hash,
                value,
            });
        }
    }

    fn ask(&mut self, gate: Gate) {
        self.settled.remove(&gate.task);
        self.returned.remove(&gate.task);
        let earlier_answer = self.gates.remove(&gate.task).and_then(|mut earlier| {
            earlier.reopen();
            earlier.earlier_answer
        });
        let known = KnownGate {
            gate,
            decision: None,
            earlier_answer,
        };
        self.gates.insert(known.gate.task.clone(), known);
    }

    /// The answer is kept as the gate's result, in case the journal ends before its settlement.
    fn decide(&mut self, decision: Decision) {
        let Some(known) = self.gates.get_mut(&decision.task) else {
            return;
        };
        let (task, value) = (decision.task.clone(), Arc::new(decision.answer.clone()));
        known.decision = Some(decision);
        if let Some(&input_hash) = known.gate.bound.get(QUESTION) {
            self.keep(CallReturned {
                task,
                input_hash,
                value,
            });
        }
    }
}

/// Resuming a run that has ended is asking for its failures to be tried again. The errors that were
/// fed back to an agent stay, since its later turns were made of them.
fn outlasts_the_run(settled: &Settlement) -> bool {
    let is_tool_call = settled.task.is_inside_agent() && settled.impact != Some(Impact::Model);
    let error = settled.outcome.error();
    let was_refused = error.is_some_and(|error| error.category == Category::SecurityError);
    settled.outcome.class != Class::Failure || (is_tool_call && !was_refused)
}
