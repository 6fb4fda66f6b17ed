//! What a resume takes over from the journals before it.

use serde::{Deserialize, Serialize};

use super::{CallReturned, Settlement};
use crate::approval::{Decision, Gate, Release};
use crate::{Digest, Step};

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
}

/// A side effect that started. If it never settles, its outcome is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Started {
    pub task: Step,
    pub note: String,
    pub input_hash: Digest,
    pub releases: Vec<Release>,
}
