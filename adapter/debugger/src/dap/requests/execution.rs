//! `continue`, `restartFrame` and `disconnect`. The steps are the session's own motions.

use holdpoint_protocol::dap::Request;
use holdpoint_protocol::dap::requests::{DisconnectArguments, RestartFrameArguments};
use holdpoint_protocol::dap::responses::ContinueResponse;

use crate::Error;
use crate::dap::Adapter;
use crate::session::{Motion, Session};

pub(super) fn resume(session: &mut Session) -> Result<ContinueResponse, Error> {
    session.go(Motion::Continue)?;
    Ok(ContinueResponse {
        all_threads_continued: Some(true),
    })
}

pub(super) fn restart_frame(
    adapter: &mut Adapter,
    arguments: &RestartFrameArguments,
) -> Result<(), Error> {
    let frame = adapter.handles.frame(arguments.frame_id)?;
    if frame.is_run {
        return adapter.session.restart(None);
    }
    let plan = adapter.session.retry(&frame.point.step)?;
    adapter.session.say(plan);
    Ok(())
}

/// Cancels the run if that is asked for, but never one that waits at a gate: editors ask for it
/// when they are merely closed, and a question must still be there tomorrow.
pub(in crate::dap) fn disconnect(adapter: &mut Adapter, request: &Request) {
    let asks_to_end = |arguments: DisconnectArguments| arguments.terminate_debuggee == Some(true);
    let session = &mut adapter.session;
    if request.arguments().is_ok_and(asks_to_end)
        && !session.is_at_a_gate()
        && !session.is_cancelling()
    {
        session.terminate();
    }
}
