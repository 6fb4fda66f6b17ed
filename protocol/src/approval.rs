//! Tickets, and the records that make an answer count once.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Digest, Failure, Step, Timestamp};

/// How long a ticket lives unless the run says otherwise.
pub const DEFAULT_TTL_SECONDS: u64 = 900;

/// A run's random identity, the same across all its resumes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Nonce(uuid::Uuid);

impl Nonce {
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4())
    }
}

impl fmt::Display for Nonce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The right to answer one question about one content, for a time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub content_hash: Digest,
    pub run_nonce: Nonce,
    pub step: Step,
    pub minted_at_ms: u64,
    pub ttl_seconds: u64,
}

impl Ticket {
    pub fn digest(&self) -> Digest {
        Digest::of_json("holdpoint/ticket/1", &json!(self))
    }

    pub fn expires_at(&self) -> Timestamp {
        let ttl = self.ttl_seconds.saturating_mul(1000);
        Timestamp::from_millis(self.minted_at_ms.saturating_add(ttl))
    }
}

/// What a gate asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub message: String,
    pub mode: Mode,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Confirm,
    Input,
    Choice,
}

/// A side effect that an answer releases, as it will run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub task: Step,
    /// One line for people, such as `exec git push origin main`.
    pub summary: String,
    /// The rendered call. A value that has yet to settle reads `(not yet known)`.
    pub call: Value,
}

/// The digest of each thing that a ticket binds, by a name that people can read.
pub type Bound = BTreeMap<String, Digest>;

/// A ticket and all that is shown with it: the claim root's mint record, and the payload of
/// `approval_requested`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub digest: Digest,
    pub task: Step,
    #[serde(flatten)]
    pub question: Question,
    pub releases: Vec<Action>,
    pub ticket: Ticket,
    /// Counts this gate's tickets from zero.
    pub generation: u32,
    pub bound: Bound,
    /// False for a ticket minted only so that an unattended run can take the gate's `default:`.
    pub shown: bool,
    /// The journal that the run was writing at the minting, as an absolute path.
    pub trace: PathBuf,
    /// The resident's job that this gate pauses, which only the resident continues.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
}

impl Gate {
    /// Whether `other` is the same ticket, for the same question and content.
    pub fn binds_like(&self, other: &Self) -> bool {
        self.ticket == other.ticket && self.question == other.question && self.bound == other.bound
    }
}

/// Where an action came in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Door {
    Editor,
    Terminal,
    Http,
    /// Nobody answered: an unattended run took the gate's `default:`.
    Default,
}

/// An answer that was accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub digest: Digest,
    pub task: Step,
    pub answer: Value,
    pub actor: String,
    pub door: Door,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub decided_at_ms: u64,
}

/// What became of a ticket. The first claim of a digest is its only one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "claim", rename_all = "snake_case")]
pub enum Claim {
    Decided(Decision),
    Retired(Retirement),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retirement {
    pub digest: Digest,
    pub task: Step,
    pub why: RetiredBecause,
    /// The generation of the ticket that takes this one's place.
    pub successor: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RetiredBecause {
    Expired,
    ContentChanged,
    Cancelled,
}

/// One attempt at one guarded side effect, under one decision.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Release {
    /// The digest of the decided ticket.
    pub decision: Digest,
    pub effect: Step,
    /// Counts from one, across every journal of the run.
    pub attempt: u32,
}

/// How a released side effect ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum ReleaseOutcome {
    /// `input_hash` identifies the call that was made.
    Succeeded {
        input_hash: Digest,
        value: Arc<Value>,
    },
    /// Whether it may have happened all the same is [`Failure::uncertain`]. A call that was never
    /// made has no `input_hash`.
    Failed {
        error: Failure,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        input_hash: Option<Digest>,
    },
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Confirm => "confirm",
            Self::Input => "input",
            Self::Choice => "choice",
        }
    }
}

impl Door {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Editor => "editor",
            Self::Terminal => "terminal",
            Self::Http => "http",
            Self::Default => "default",
        }
    }
}
