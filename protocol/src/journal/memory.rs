//! What a resume takes over from the journals before it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CallReturned, Event, Settlement};
use crate::approval::{Decision, Gate, Release};
use crate::call::Impact;
use crate::{Class, Digest, Step};

/// `checkpoint_inherited`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inherited {
    pub settled: Vec<Settlement>,
    pub returned: Vec<CallReturned>,
    pub gates: Vec<KnownGate>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsettled: Vec<Started>,
    /// Steps that a person asked to run again, and that have not yet.
    pub again: Vec<Step>,
}

/// A gate's newest ticket, and its decision if it has one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownGate {
    pub gate: Gate,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// The answer that the gate's step settled with, if the gate has had to ask again since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_answer: Option<Value>,
}

/// A side effect that started. If it never settles, its outcome is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Started {
    pub task: Step,
    pub note: String,
    pub input_hash: Digest,
    pub releases: Vec<Release>,
}

impl KnownGate {
    /// Sets the decision aside, as one that no longer releases anything.
    pub fn reopen(&mut self) {
        let answer = self.decision.take().map(|decision| decision.answer);
        self.earlier_answer = self.earlier_answer.take().or(answer);
    }
}

impl Event {
    /// Updates `unsettled`, the side effects that have started and whose outcome is not yet known.
    pub fn track_effects(&self, unsettled: &mut BTreeMap<Step, Started>) {
        let known = match self {
            Self::Inherited(inherited) => {
                let effects = inherited.unsettled.iter();
                return unsettled.extend(effects.map(|it| (it.task.clone(), it.clone())));
            }
            Self::TaskStarted(started) if started.impact == Some(Impact::SideEffect) => {
                let effect = started.input_hash.map(|input_hash| Started {
                    task: started.task.clone(),
                    note: started.note.clone(),
                    input_hash,
                    releases: started.releases.clone(),
                });
                return unsettled.extend(effect.map(|it| (it.task.clone(), it)));
            }
            Self::CallReturned(returned) => &returned.task,
            Self::AttemptFailed(failed) if !failed.error.uncertain => &failed.task,
            Self::Retrying(retrying) => &retrying.task,
            // A side effect that was cut short may have happened all the same.
            Self::Settled(settled) if settled.outcome.class == Class::Cancelled => return,
            Self::Settled(settled) if settled.has_started() || settled.overridden => &settled.task,
            _ => return,
        };
        unsettled.remove(known);
    }
}
