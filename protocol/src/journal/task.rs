//! The frames about one step.

use std::ops::Not;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::approval::Release;
use crate::call::{Call, Impact};
use crate::model::Usage;
use crate::{Digest, Failure, Outcome, Step, Timestamp};

/// `task_started`: one attempt at a step begins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskStarted {
    pub task: Step,
    #[serde(default)]
    pub note: String,
    #[serde(default = "first")]
    pub attempt: u32,
    /// Exactly what was sent. A fan-out has none, nor has an agent's turn, whose transcript is
    /// the frames before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Call>,
    /// Absent from a step that only contains others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub impact: Option<Impact>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_hash: Option<Digest>,
    /// The size of a fan-out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub items: Option<usize>,
    /// One for each decision that guards this side effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub releases: Vec<Release>,
    /// Cleanups that have run, and that this call makes due again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cleanups_due: Vec<Step>,
    /// Why a step that an earlier journal settled is run again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

fn first() -> u32 {
    1
}

/// `permit_checked`: the witness of one permit decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PermitChecked {
    pub task: Step,
    #[serde(default)]
    pub plane: String,
    pub gate: String,
    /// `allow` or `deny`.
    pub decision: String,
    pub why: String,
}

/// `tool_invoked`: a task, or its agent, calls a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolInvoked {
    pub task: Step,
    pub tool: String,
}

/// `call_returned`: a paid call or a side effect succeeded, but its step has yet to settle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallReturned {
    pub task: Step,
    pub input_hash: Digest,
    pub value: Arc<Value>,
}

/// `attempt_failed`: an attempt is over. A retry, a recovery or the step's failure follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttemptFailed {
    pub task: Step,
    pub attempt: u32,
    pub error: Failure,
}

/// `task_retrying`: `attempt` will start after the delay.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retrying {
    pub task: Step,
    pub attempt: u32,
    #[serde(default)]
    pub delay_ms: u64,
}

/// `task_logged`: what `nika:log` or `nika:emit` recorded, or a notice from the runtime.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logged {
    /// Empty for a notice about the whole run.
    pub task: Step,
    /// A log level, or `event` for `nika:emit`.
    pub level: String,
    /// The message, or the event's type.
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

/// `override_applied`: a person in a debugger replaced something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub task: Step,
    #[serde(rename = "override")]
    pub kind: OverrideKind,
    /// The new call, or the new output.
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OverrideKind {
    Arguments,
    /// The output of a settled task. A new settlement follows.
    Output,
    /// The step did not run, and a given value stands in for it.
    Skip,
    Pin,
}

/// A step's terminal frame, and all that later steps can read of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settlement {
    pub task: Step,
    #[serde(with = "super::embedded")]
    pub outcome: Outcome,
    /// The values of the task's `extract:` bindings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bindings: Option<Arc<Map<String, Value>>>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
    #[serde(default)]
    pub duration_ms: u64,
    /// When the step really ended, which for a reused one is before its frame.
    #[serde(default)]
    pub ended_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub def_hash: Option<Digest>,
    /// Identifies the rendered call. A step that made none has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_hash: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub impact: Option<Impact>,
    /// What this step's own model call consumed. An agent's is on its turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The edge or condition that skipped or cancelled the step, with the values involved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// Taken from an earlier journal or from the claim root, and not run again.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub reused: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub overridden: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub child: Option<Box<ChildJournal>>,
}

/// Commits a parent's chain to its child's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChildJournal {
    pub trace: PathBuf,
    pub chain_head: Digest,
    pub semantic_hash: String,
}

impl Settlement {
    /// A step that ended at `ended_at` with nothing more to say.
    pub fn new(task: Step, outcome: Outcome, ended_at: Timestamp) -> Self {
        Self {
            task,
            outcome,
            bindings: None,
            note: String::new(),
            duration_ms: 0,
            ended_at,
            def_hash: None,
            input_hash: None,
            impact: None,
            usage: None,
            why: None,
            reused: false,
            overridden: false,
            child: None,
        }
    }

    /// Whether the step began a call or opened its parts, which is when it gets a note.
    pub fn has_started(&self) -> bool {
        !self.note.is_empty()
    }

    pub fn started_at(&self) -> Timestamp {
        Timestamp::from_millis(self.ended_at.as_millis().saturating_sub(self.duration_ms))
    }

    /// The spec's frame repeats a success's value as `output`.
    pub(super) fn fields(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Fields<'a> {
            #[serde(flatten)]
            settled: &'a Settlement,
            #[serde(skip_serializing_if = "Option::is_none")]
            output: Option<String>,
        }

        let value = self.outcome.payload.value.as_deref();
        Fields {
            settled: self,
            output: value.and_then(|value| serde_json::to_string(value).ok()),
        }
    }
}
