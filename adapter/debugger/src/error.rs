//! Why the debugger did not do what it was asked.

use holdpoint_protocol::Failure;
use holdpoint_protocol::reply::Reply;
use holdpoint_runtime::Refusal;

use crate::console::MAX_LINE_BYTES;

/// Why a request or a console command had no effect.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Resident(holdpoint_client::Error),
    #[error(transparent)]
    Evaluation(#[from] Failure),
    /// What was asked makes no sense as it was written.
    #[error("{0}")]
    Invalid(String),
    #[error("the line is longer than the limit of {MAX_LINE_BYTES} bytes")]
    LineTooLong,
    #[error("the run is not stopped")]
    NotStopped,
    #[error("there is no run: it has ended, or has yet to be launched")]
    NoRun,
    #[error("this run is only being watched, so it cannot be changed from here")]
    NotLive,
    #[error("the past cannot be changed: step forward to the present, or `retry` from here")]
    InThePast,
    #[error("that {0} is unknown, or belongs to an earlier stop")]
    Stale(&'static str),
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    /// The typed reply, if this is one.
    pub fn reply(&self) -> Option<&Reply> {
        match self {
            Self::Refused(Refusal::Reply(reply)) => Some(reply),
            _ => None,
        }
    }

    pub(crate) fn exit_status(&self) -> u8 {
        match self {
            Self::Refused(refusal) => refusal.exit_status(),
            Self::Invalid(_) => 2,
            _ => 3,
        }
    }

    /// The message, with the next step where there is one.
    pub(crate) fn sentence(&self) -> String {
        match self.reply() {
            Some(reply) if !reply.next.is_empty() => format!("{reply} · next: {}", reply.next),
            _ => self.to_string(),
        }
    }
}

impl From<Reply> for Error {
    fn from(reply: Reply) -> Self {
        Self::Refused(Refusal::Reply(reply))
    }
}

impl From<holdpoint_client::Error> for Error {
    fn from(error: holdpoint_client::Error) -> Self {
        let reply = match &error {
            holdpoint_client::Error::Refused(problem) => problem.reply(),
            _ => None,
        };
        reply.map_or(Self::Resident(error), Self::from)
    }
}
