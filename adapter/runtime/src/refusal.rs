//! Why the runtime did nothing.

use std::fmt;
use std::sync::Arc;

use holdpoint_engine::OverrideError;
use holdpoint_language::Checked;
use holdpoint_protocol::reply::{Code, Reply};

/// Why the runtime did nothing. A refusal consumes no ticket and no request id.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// The workflow does not check.
    Findings(Arc<Checked>),
    /// A missing file, a bad input, a task that does not exist.
    Usage(String),
    Reply(Reply),
}

impl Refusal {
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Findings(_) | Self::Usage(_) => 2,
            Self::Reply(reply) => reply.code.exit_status(),
        }
    }

    /// The refusal as a run that is already under way reports it.
    pub(crate) fn into_reply(self) -> Reply {
        match self {
            Self::Reply(reply) => reply,
            other => Reply::new(
                Code::Unsupported,
                other.to_string(),
                "mend the workflow, and resume the run",
            ),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let checked = match self {
            Self::Usage(message) => return f.write_str(message),
            Self::Reply(reply) => return reply.fmt(f),
            Self::Findings(checked) => checked,
        };
        let (path, text) = (checked.workflow.path.display(), checked.workflow.text());
        let line_starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        for (position, error) in checked.errors.iter().enumerate() {
            let line = line_starts.partition_point(|&start| start <= error.span.start);
            let start = line.checked_sub(1).map_or(0, |before| line_starts[before]);
            let column = text
                .get(start..error.span.start)
                .map_or(0, |lead| lead.chars().count());
            let lead = if position == 0 { "" } else { "\n" };
            write!(
                f,
                "{lead}{path}:{}:{} {} {}",
                line + 1,
                column + 1,
                error.code,
                error.message
            )?;
        }
        Ok(())
    }
}

impl std::error::Error for Refusal {}

impl From<Reply> for Refusal {
    fn from(reply: Reply) -> Self {
        Self::Reply(reply)
    }
}

impl From<holdpoint_store::Error> for Refusal {
    fn from(error: holdpoint_store::Error) -> Self {
        Self::Reply(error.into())
    }
}

impl From<OverrideError> for Refusal {
    fn from(error: OverrideError) -> Self {
        let next = match error {
            OverrideError::Gate(_) => "answer the gate with `approve`, `deny` or `answer`",
            _ => "edit the workflow and `retry`, or choose another step",
        };
        Self::Reply(Reply::new(Code::OverrideRefused, error.to_string(), next))
    }
}
