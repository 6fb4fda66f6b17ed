//! The frames that open and close a journal.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::approval::{Gate, Nonce};
use crate::request::Request;
use crate::{Failure, Status, Step};

/// `workflow_started`: the run's manifest. It stays small, so that listing runs is cheap.
///
/// Another engine's journal may lack any field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prologue {
    pub workflow: String,
    pub permits: String,
    pub permits_json: String,
    pub workflow_sha256: String,
    pub workflow_sha256_lf: String,
    pub semantic_hash: String,
    pub sandbox: String,
    pub trace_format: u32,
    pub engine_version: String,
    pub platform: String,
    pub spec_pin: String,
    pub stamper_kind: String,
    pub clock: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// The other engine's version that the operator declared this resume compatible with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume_compat: Option<String>,
    /// Present exactly in Holdpoint's own journals.
    #[serde(flatten)]
    pub holdpoint: Option<Provenance>,
}

/// What Holdpoint adds to the prologue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// Always `holdpoint`.
    pub engine: String,
    pub run_nonce: Nonce,
    /// The id of the claim root under which the run's guarantees hold.
    pub claim_root: String,
    /// The project's canonical root.
    pub root: PathBuf,
    /// The workflow's absolute path.
    pub file: PathBuf,
    pub actor: String,
    pub approval_ttl_seconds: u64,
    /// The model that was given in place of the workflow's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_cost_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
    /// The resident's job that this run is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// The journal that this one resumes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resumed_from: Option<PathBuf>,
    /// Makes this a child workflow's journal. It is a record only: the run lives in the parent's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_trace: Option<PathBuf>,
}

/// `sources_recorded`: enough to check and show the run without the project's files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sources {
    /// The workflow first, then each child, skill and prompt file.
    pub files: Vec<Source>,
    /// The inputs that were given, without the workflow's defaults.
    pub inputs: Map<String, Value>,
    #[serde(default)]
    pub scheduled: Scheduled,
}

/// The values of `run.scheduled_for` and `run.missed`. Times are RFC 3339, in UTC.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scheduled {
    /// The schedule's slot, or else the run's first start.
    pub scheduled_for: String,
    pub missed: Option<Missed>,
}

/// The slots that passed unfired, for which one run catches up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Missed {
    pub first: String,
    pub last: String,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub path: PathBuf,
    pub text: Arc<str>,
}

/// `workflow_paused`. A run that a debugger left between two steps has no gates.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Paused {
    pub gates: Vec<Gate>,
}

impl Paused {
    /// The first gate is also spelt out flat, for readers that know only one.
    pub(super) fn fields(&self) -> Map<String, Value> {
        let mut fields = Map::new();
        if let Some(gate) = self.gates.first() {
            fields = super::object(&serde_json::json!({
                "task": gate.task,
                "mode": gate.question.mode,
                "message": gate.question.message,
                "choices": gate.question.choices,
                "approval_digest": gate.digest,
                "approval_shown_hash": gate.ticket.content_hash,
                "approval_nonce": gate.ticket.run_nonce,
                "approval_minted_at_ms": gate.ticket.minted_at_ms,
                "approval_ttl_seconds": gate.ticket.ttl_seconds,
            }));
        }
        fields.extend(super::object(self));
        fields
    }
}

/// The end of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub status: Status,
    #[serde(default)]
    pub workflow: String,
    #[serde(default)]
    pub outputs: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    /// The task whose failure failed the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_task: Option<Step>,
    #[serde(default)]
    pub tokens: u64,
    /// The cost of the calls that had a price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    #[serde(default)]
    pub unpriced_calls: u64,
}
