//! Where a run stands when a process is done with it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Failure;
use crate::approval::Gate;

/// A run's result, or its current state if it has none yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub status: Status,
    pub outputs: Map<String, Value>,
    /// The run's newest journal, as an absolute path.
    pub trace: PathBuf,
    /// A repeated request was answered from its receipt, and nothing ran.
    pub replayed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    /// What a paused run waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<Gate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Some process holds the run's lease.
    Running,
    Paused,
    /// The journal has no end, and nothing holds the lease.
    Interrupted,
    Success,
    Failure,
    Cancelled,
}

impl Status {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Success | Self::Failure | Self::Cancelled)
    }

    pub fn exit_status(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Failure => 1,
            Self::Running | Self::Interrupted => 3,
            Self::Paused => 4,
            Self::Cancelled => 130,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Interrupted => "interrupted",
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Cancelled => "cancelled",
        }
    }
}
