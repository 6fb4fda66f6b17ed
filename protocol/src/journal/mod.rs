//! What a journal says, frame by frame.
//!
//! The hash chain and the line format are the store's; this is the meaning of a line.

mod embedded;
mod fields;
mod memory;
mod run;
mod task;

use serde_json::{Map, Value};

pub use self::memory::{Inherited, KnownGate, Started};
pub use self::run::{Ending, Missed, Paused, Prologue, Provenance, Scheduled, Source, Sources};
pub use self::task::{
    AttemptFailed, CallReturned, ChildJournal, Logged, Override, OverrideKind, PermitChecked,
    Retrying, Settlement, TaskStarted, ToolInvoked,
};
use crate::approval::{Decision, Gate, Retirement};
use crate::{Class, Status, Step, Timestamp};

/// The journal dialect that is written and read.
pub const TRACE_FORMAT: u32 = 2;

/// One line of a journal.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub at: Timestamp,
    pub event: Event,
}

/// Something that happened in a run.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    WorkflowStarted(Box<Prologue>),
    /// Follows the prologue in our own journals: the text and the inputs that ran.
    Sources(Box<Sources>),
    /// Follows the sources in a resume, and makes the new journal whole without the old one.
    Inherited(Box<Inherited>),
    TaskStarted(Box<TaskStarted>),
    PermitChecked(PermitChecked),
    ToolInvoked(ToolInvoked),
    CallReturned(CallReturned),
    AttemptFailed(AttemptFailed),
    Retrying(Retrying),
    Logged(Logged),
    Overridden(Override),
    /// `task_completed`, `task_failed`, `task_skipped`, `task_cancelled` or `task_cache_hit`.
    Settled(Box<Settlement>),
    /// `approval_requested`, or `approval_minted` for a ticket that nobody is shown.
    ApprovalRequested(Box<Gate>),
    ApprovalDecided(Box<Decision>),
    ApprovalRetired(Retirement),
    Paused(Box<Paused>),
    /// `workflow_completed`, `workflow_failed` or `workflow_cancelled`.
    Ended(Box<Ending>),
    /// A kind that this version does not know, or another engine's form of one that it does.
    Other {
        kind: String,
        fields: Map<String, Value>,
    },
}

macro_rules! step_of {
    ($event:expr, $($borrow:tt)+) => {
        match $event {
            Event::TaskStarted(event) => Some($($borrow)+ event.task),
            Event::PermitChecked(event) => Some($($borrow)+ event.task),
            Event::ToolInvoked(event) => Some($($borrow)+ event.task),
            Event::CallReturned(event) => Some($($borrow)+ event.task),
            Event::AttemptFailed(event) => Some($($borrow)+ event.task),
            Event::Retrying(event) => Some($($borrow)+ event.task),
            Event::Logged(event) => Some($($borrow)+ event.task),
            Event::Overridden(event) => Some($($borrow)+ event.task),
            Event::Settled(event) => Some($($borrow)+ event.task),
            Event::ApprovalRequested(event) => Some($($borrow)+ event.task),
            Event::ApprovalDecided(event) => Some($($borrow)+ event.task),
            Event::ApprovalRetired(event) => Some($($borrow)+ event.task),
            Event::WorkflowStarted(_)
            | Event::Sources(_)
            | Event::Inherited(_)
            | Event::Paused(_)
            | Event::Ended(_)
            | Event::Other { .. } => None,
        }
    };
}

impl Event {
    /// The frame's `kind`.
    pub fn kind(&self) -> &str {
        match self {
            Self::WorkflowStarted(_) => "workflow_started",
            Self::Sources(_) => "sources_recorded",
            Self::Inherited(_) => "checkpoint_inherited",
            Self::TaskStarted(_) => "task_started",
            Self::PermitChecked(_) => "permit_checked",
            Self::ToolInvoked(_) => "tool_invoked",
            Self::CallReturned(_) => "call_returned",
            Self::AttemptFailed(_) => "attempt_failed",
            Self::Retrying(_) => "task_retrying",
            Self::Logged(_) => "task_logged",
            Self::Overridden(_) => "override_applied",
            Self::Settled(settled) if settled.reused => "task_cache_hit",
            Self::Settled(settled) => match settled.outcome.class {
                Class::Success => "task_completed",
                Class::Failure => "task_failed",
                Class::Skipped => "task_skipped",
                Class::Cancelled => "task_cancelled",
            },
            Self::ApprovalRequested(gate) if gate.shown => "approval_requested",
            Self::ApprovalRequested(_) => "approval_minted",
            Self::ApprovalDecided(_) => "approval_decided",
            Self::ApprovalRetired(_) => "approval_retired",
            Self::Paused(_) => "workflow_paused",
            Self::Ended(ending) => match ending.status {
                Status::Success => "workflow_completed",
                Status::Cancelled => "workflow_cancelled",
                _ => "workflow_failed",
            },
            Self::Other { kind, .. } => kind,
        }
    }

    /// The step that this event is about.
    pub fn step(&self) -> Option<&Step> {
        step_of!(self, &)
    }

    pub fn step_mut(&mut self) -> Option<&mut Step> {
        step_of!(self, &mut)
    }
}

fn object(event: &impl serde::Serialize) -> Map<String, Value> {
    match serde_json::to_value(event) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}
