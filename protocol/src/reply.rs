//! The typed replies that every door gives to a duplicate, stale or impossible action.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why nothing was done, and what to do next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Reply {
    pub code: Code,
    /// A sentence for people. It quotes users' text, so a terminal must escape it.
    pub message: String,
    /// The next step: a command to run, where there is one.
    pub next: String,
}

/// The stable name of a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidAnswer,
    GateSettled,
    #[serde(rename = "approval.scope_mismatch")]
    ScopeMismatch,
    #[serde(rename = "approval.claim_unavailable")]
    ClaimUnavailable,
    #[serde(rename = "approval.replayed")]
    Replayed,
    RunHeld,
    #[serde(rename = "approval.content_mismatch")]
    ContentMismatch,
    TicketRenewed,
    NoGateWaiting,
    RecoveryRequired,
    RequestConflict,
    ReceiptTampered,
    /// The request ran, and its journal has since been removed.
    RequestRemoved,
    /// The Git head is not the expected one.
    HeadMismatch,
    ChangedSincePreview,
    NothingPending,
    /// The journal is missing, or its chain is broken.
    JournalUnsound,
    /// The journal is another engine's, and `--resume-compat` does not name its version.
    EngineMismatch,
    /// A journal or record cannot be written or read.
    StorageUnavailable,
    /// The workflow uses something that this engine checks but does not run.
    Unsupported,
    /// The debugger may not override that.
    OverrideRefused,
}

impl Reply {
    /// The spec's code is added to the message, where the reply has one.
    pub fn new(code: Code, message: impl Into<String>, next: impl Into<String>) -> Self {
        let message = match code.spec_code() {
            Some(spec_code) => format!("{spec_code} · {}", message.into()),
            None => message.into(),
        };
        Self {
            code,
            message,
            next: next.into(),
        }
    }

    pub fn no_gate_waiting() -> Self {
        let next = "list what waits with `holdpoint gates`";
        Self::new(Code::NoGateWaiting, "no run is waiting for an answer", next)
    }

    pub fn nothing_pending() -> Self {
        let next = "preview a change first";
        Self::new(Code::NothingPending, "nothing is pending", next)
    }
}

impl Code {
    /// The language's own code for this refusal.
    pub fn spec_code(self) -> Option<&'static str> {
        match self {
            Self::ScopeMismatch
            | Self::ClaimUnavailable
            | Self::Replayed
            | Self::ContentMismatch => Some("NIKA-SEC-010"),
            _ => None,
        }
    }

    pub fn exit_status(self) -> u8 {
        match self {
            Self::TicketRenewed => crate::Status::Paused.exit_status(),
            _ => 3,
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
