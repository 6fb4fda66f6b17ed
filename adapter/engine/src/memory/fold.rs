//! Folds a journal's events into a memory.

use std::sync::Arc;

use holdpoint_protocol::approval::{Decision, Gate};
use holdpoint_protocol::call::Impact;
use holdpoint_protocol::journal::{
    CallReturned, Event, KnownGate, Settlement, Started, TaskStarted,
};
use holdpoint_protocol::{Category, Class};

use super::Memory;
use crate::content::QUESTION;

impl Memory {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Inherited(inherited) => *self = Self::from(*inherited),
            Event::TaskStarted(started) => self.start(*started),
            Event::CallReturned(returned) => self.keep(returned),
            Event::AttemptFailed(failed) if !failed.error.uncertain => {
                self.unsettled.remove(&failed.task);
            }
            Event::Retrying(retrying) => {
                self.unsettled.remove(&retrying.task);
            }
            Event::Settled(settled) => self.settle(*settled),
            Event::ApprovalRequested(gate) => self.ask(*gate),
            Event::ApprovalDecided(decision) => self.decide(*decision),
            Event::Ended(_) => self.settled.retain(|_, settled| outlasts_the_run(settled)),
            _ => {}
        }
    }

    fn start(&mut self, started: TaskStarted) {
        let TaskStarted {
            task,
            note,
            impact,
            input_hash,
            releases,
            ..
        } = started;
        if impact.is_some() {
            self.settled.remove(&task);
            self.returned.remove(&task);
        }
        if let (Some(Impact::SideEffect), Some(input_hash)) = (impact, input_hash) {
            self.unsettled.insert(
                task.clone(),
                Started {
                    task,
                    note,
                    input_hash,
                    releases,
                },
            );
        }
    }

    pub(super) fn keep(&mut self, returned: CallReturned) {
        self.unsettled.remove(&returned.task);
        self.returned.insert(returned.task.clone(), returned);
    }

    pub(super) fn settle(&mut self, settled: Settlement) {
        let step = settled.task.clone();
        // A side effect that was cut short may have happened all the same.
        if settled.outcome.class != Class::Cancelled
            && (settled.has_started() || settled.overridden)
        {
            self.unsettled.remove(&step);
        }
        if settled.input_hash.is_none() || settled.outcome.class == Class::Cancelled {
            return;
        }
        if settled.outcome.class == Class::Success {
            self.again.remove(&step);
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
        self.gates.insert(
            gate.task.clone(),
            KnownGate {
                gate,
                decision: None,
            },
        );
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
