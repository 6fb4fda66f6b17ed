//! Jobs, and the requests that act on them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use super::Problem;
use crate::Status;
use crate::approval::Gate;
use crate::journal::Missed;

/// A workflow to run as a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    /// A path under the resident's workflows folder.
    #[schema(example = "hello.nika")]
    pub workflow: String,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub inputs: Map<String, Value>,
    /// Inputs as text, each read by its declared type, as `--var` gives them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub vars: BTreeMap<String, String>,
}

/// One accepted run of a workflow, across all its pauses and resumes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub id: String,
    pub status: JobStatus,
    pub workflow: String,
    /// The workflow's outputs, once the job has settled.
    #[schema(value_type = Option<Object>)]
    pub outputs: Option<Map<String, Value>>,
    /// Why the job failed or is interrupted.
    pub error: Option<Problem>,
    /// What a paused job waits for.
    #[schema(value_type = Vec<Object>)]
    pub gates: Vec<Gate>,
    /// The job's newest journal, on the resident's machine.
    #[schema(value_type = Option<String>)]
    pub trace: Option<PathBuf>,
    /// The slot that started the job, if a schedule did.
    pub slot: Option<JobSlot>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: jiff::Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: jiff::Timestamp,
    /// This is the answer to a repeated submission, and nothing new was started.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
}

impl Job {
    /// A job as it is when accepted.
    pub fn queued(
        id: String,
        workflow: String,
        slot: Option<JobSlot>,
        now: jiff::Timestamp,
    ) -> Self {
        Self {
            id,
            status: JobStatus::Queued,
            workflow,
            outputs: None,
            error: None,
            gates: Vec::new(),
            trace: None,
            slot,
            created_at: now,
            updated_at: now,
            replayed: false,
        }
    }
}

/// The slot of a schedule for which a job runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct JobSlot {
    pub schedule: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: jiff::Timestamp,
    /// The missed slots for which the job catches up, as `{first, last, count}`.
    #[schema(value_type = Option<Object>)]
    pub missed: Option<Missed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Queued,
    Running,
    Paused,
    Succeeded,
    Failed,
    Cancelled,
    /// The outcome of a side effect is unknown, and a person must say what became of it.
    Interrupted,
}

impl JobStatus {
    /// Whether the job will never change again.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled)
    }

    /// Whether the job goes on without a person's help.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }

    /// The status of the job's run. A queued job counts as running.
    pub fn of_run(self) -> Status {
        match self {
            Self::Queued | Self::Running => Status::Running,
            Self::Paused => Status::Paused,
            Self::Succeeded => Status::Success,
            Self::Failed => Status::Failure,
            Self::Cancelled => Status::Cancelled,
            Self::Interrupted => Status::Interrupted,
        }
    }
}

impl From<Status> for JobStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Running => Self::Running,
            Status::Paused => Self::Paused,
            Status::Interrupted => Self::Interrupted,
            Status::Success => Self::Succeeded,
            Status::Failure => Self::Failed,
            Status::Cancelled => Self::Cancelled,
        }
    }
}

impl fmt::Display for JobStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for JobStatus {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.into_deserializer())
    }
}

/// Which jobs to list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct JobFilter {
    pub status: Option<JobStatus>,
    /// How many jobs a page holds.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub cursor: Option<i64>,
}

/// Some jobs, newest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JobPage {
    pub jobs: Vec<Job>,
    /// The `cursor` of the next page, if there is one.
    pub next: Option<i64>,
}

/// What became of the side effects whose outcome is unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Recovery {
    /// The steps to run again.
    pub from: OneOrMany,
    /// The steps that did happen, each with its output.
    #[schema(value_type = Object)]
    pub assume: Map<String, Value>,
}

/// A name, or a list of names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl OneOrMany {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}

impl Default for OneOrMany {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

/// An answer to a gate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerBody {
    /// A boolean for a confirmation; a string for an input or a choice.
    pub value: Value,
    /// `value` is text as a person typed it, such as `yes`, for the gate to read by its mode.
    #[serde(default)]
    pub typed: bool,
    #[serde(default)]
    pub reason: Option<String>,
    /// Who answers, for the journal. The token is the only authentication.
    #[serde(default)]
    pub actor: Option<String>,
}
