//! The places at which a stepping run waits for its debugger.

use holdpoint_protocol::approval::Question;
use holdpoint_protocol::call::{Call, Impact};
use holdpoint_protocol::{Failure, Step};

/// Names a hold until it is released. No id is used twice in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HoldId(pub(crate) u64);

/// Work that will not go on until it is released.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub id: HoldId,
    /// `None` for [`HoldKind::Finish`].
    pub step: Option<Step>,
    pub attempt: u32,
    pub kind: HoldKind,
}

#[derive(Clone, Debug, PartialEq)]
#[expect(
    clippy::large_enum_variant,
    reason = "made on demand, and never stored in numbers"
)]
pub enum HoldKind {
    /// A step is about to run. Reused steps and dead paths are never held.
    Before(Plan),
    /// An attempt failed, and nothing has been made of that yet.
    Failed {
        error: Failure,
        next: AfterFailure,
        /// A step inside this one was already held for the same error.
        propagated: bool,
    },
    /// Every task has settled. Releasing this ends the run.
    Finish,
}

/// What a step will do when it is released.
#[derive(Clone, Debug, PartialEq)]
#[expect(
    clippy::large_enum_variant,
    reason = "made on demand, and never stored in numbers"
)]
pub enum Plan {
    /// An agent loop and a child workflow have no impact of their own.
    Call {
        call: Call,
        impact: Option<Impact>,
    },
    Gate(Question),
    FanOut {
        items: usize,
    },
    Skip {
        why: String,
    },
    Fail(Failure),
}

/// What follows from a failed attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterFailure {
    Retry,
    Recover,
    Skip,
    Fail,
    /// The error becomes the tool's result, for the agent's model to read.
    FeedBack,
}
