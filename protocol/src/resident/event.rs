//! A job's history, as its event stream and its journal route tell it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Job, JobStatus};
use crate::journal::{Event, Frame, Source};
use crate::{Step, Timestamp};

const SETTLED: &str = "job_settled";

/// One frame of a job's journals, or the `job_settled` that follows the last.
///
/// A resume opens with `workflow_started` again, and the frames from there on are whole by
/// themselves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JobEvent {
    /// Counts the job's events from one, with no gap.
    pub sequence: u64,
    pub kind: String,
    /// Nanoseconds since the Unix epoch.
    #[schema(value_type = u64)]
    pub timestamp: Timestamp,
    /// The step that the event is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub task: Option<Step>,
    /// How the job ended, in `job_settled`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<JobStatus>,
    #[schema(value_type = Object)]
    pub fields: Map<String, Value>,
}

impl JobEvent {
    pub fn of_frame(sequence: u64, frame: &Frame) -> Self {
        Self {
            sequence,
            kind: frame.event.kind().to_owned(),
            timestamp: frame.at,
            task: frame.event.step().cloned(),
            status: None,
            fields: frame.event.fields(),
        }
    }

    /// The last event of a settled job.
    pub fn settled(sequence: u64, job: &Job) -> Self {
        Self {
            sequence,
            kind: SETTLED.to_owned(),
            timestamp: Timestamp(u64::try_from(job.updated_at.as_nanosecond()).unwrap_or_default()),
            task: None,
            status: Some(job.status),
            fields: Map::from_iter([
                ("outputs".to_owned(), serde_json::json!(job.outputs)),
                ("error".to_owned(), serde_json::json!(job.error)),
            ]),
        }
    }

    pub fn is_last(&self) -> bool {
        self.kind == SETTLED
    }

    /// The journal's frame; `None` for `job_settled`.
    pub fn into_frame(self) -> Option<Frame> {
        (!self.is_last()).then(|| Frame {
            at: self.timestamp,
            event: Event::from_fields(&self.kind, self.fields),
        })
    }
}

/// All that a job has done so far, and the text that it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JobJournal {
    pub job: Job,
    /// The workflow first, then each child, skill and prompt file, as `{path, text}`.
    #[schema(value_type = Vec<Object>)]
    pub sources: Vec<Source>,
    /// The frames of every journal of the job, oldest first.
    pub frames: Vec<JobEvent>,
}

impl JobJournal {
    /// The cursor from which the event stream goes on.
    pub fn cursor(&self) -> u64 {
        self.frames.last().map_or(0, |event| event.sequence)
    }
}
