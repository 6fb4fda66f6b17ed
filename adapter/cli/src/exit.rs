//! Exit statuses, and how an error becomes one.

use std::io;
use std::process::ExitCode;

use holdpoint_protocol::Status;
use holdpoint_protocol::reply::Reply;
use holdpoint_runtime::Refusal;

use crate::render;

/// The process's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Exit(pub(crate) u8);

impl Exit {
    pub(crate) const DONE: Self = Self(0);
    /// Findings in a workflow, or a mistake in the command.
    pub(crate) const FINDINGS: Self = Self(2);
    /// A typed reply, or something wrong in the environment.
    pub(crate) const REFUSED: Self = Self(3);
    /// What a shell reports for a program whose reader has gone, as under `| head`.
    const CLOSED_PIPE: Self = Self(141);
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        Self(status.exit_status())
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.0.into()
    }
}

/// A mistake in the command, such as a file that does not exist.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub(crate) String);

/// Tells the person why a command stopped.
pub(crate) fn report(error: &anyhow::Error) -> Exit {
    let io_kind = error.downcast_ref().map(io::Error::kind);
    if io_kind == Some(io::ErrorKind::BrokenPipe) {
        return Exit::CLOSED_PIPE;
    }
    let (text, exit) = if let Some(reply) = reply_in(error) {
        (render::reply(reply), Exit(reply.code.exit_status()))
    } else if let Some(Refusal::Findings(checked)) = error.downcast_ref() {
        (render::findings::errors(checked), Exit::FINDINGS)
    } else if is_usage(error) {
        (render::error(error), Exit::FINDINGS)
    } else {
        (render::error(error), Exit::REFUSED)
    };
    render::report(&text);
    exit
}

pub(crate) fn reply_in(error: &anyhow::Error) -> Option<&Reply> {
    match error.downcast_ref() {
        Some(Refusal::Reply(reply)) => Some(reply),
        _ => error.downcast_ref(),
    }
}

pub(crate) fn is_usage(error: &anyhow::Error) -> bool {
    error.is::<Usage>() || matches!(error.downcast_ref(), Some(Refusal::Usage(_)))
}
