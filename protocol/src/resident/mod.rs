//! The resident's HTTP API, and the stamp on its stores.

mod doctor;
mod event;
mod job;
mod schedule;
mod stamp;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::doctor::{ResidentFacts, Standing};
pub use self::event::{JobEvent, JobJournal};
pub use self::job::{
    AnswerBody, Job, JobFilter, JobPage, JobSlot, JobStatus, OneOrMany, Recovery, Submission,
};
pub use self::schedule::{
    Applied, Draft, Missed, Overlap, Schedule, ScheduleList, Slot, SlotOutcome, When,
};
pub use self::stamp::{Stamp, Writer};
use crate::ENGINE_VERSION;
use crate::reply::Reply;

/// The generation of the API and of the stores. Programs of different generations do not talk.
pub const MACHINE_PROTOCOL_VERSION: u64 = 1;

/// Where the resident listens unless told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7465";

/// Where the resident keeps its state unless told otherwise, relative to the project.
pub const DEFAULT_STATE_ROOT: &str = ".holdpoint";

/// Where the bearer token is kept unless told otherwise, relative to the home folder.
pub const DEFAULT_TOKEN_FILE: &str = ".nika/resident-token";

/// The file under the state root that holds the URL of the resident, until it stops.
pub const URL_FILE: &str = "url";

/// What `GET /health` says, in every generation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub engine_version: String,
    pub machine_protocol_version: u64,
}

impl Health {
    pub fn of_this_engine() -> Self {
        Self {
            engine_version: ENGINE_VERSION.to_owned(),
            machine_protocol_version: MACHINE_PROTOCOL_VERSION,
        }
    }
}

/// The body of every refusal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ErrorBody {
    pub error: Problem,
}

/// Why a request was refused, or why a job failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Problem {
    /// A stable name.
    pub code: String,
    /// A sentence for people.
    pub message: String,
    /// The next step, where there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

impl Problem {
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            message: message.into(),
            next: None,
        }
    }

    pub fn with_next(mut self, next: impl Into<String>) -> Self {
        self.next = Some(next.into());
        self
    }

    /// The typed reply that every door shares, if this is one.
    pub fn reply(&self) -> Option<Reply> {
        Some(Reply {
            code: serde_json::from_value(self.code.as_str().into()).ok()?,
            message: self.message.clone(),
            next: self.next.clone().unwrap_or_default(),
        })
    }
}

impl From<Reply> for Problem {
    fn from(reply: Reply) -> Self {
        Self::new(reply.code.to_string(), reply.message).with_next(reply.next)
    }
}

/// The token in a token file's text, without what an editor may have put around it.
pub fn token_in(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}
