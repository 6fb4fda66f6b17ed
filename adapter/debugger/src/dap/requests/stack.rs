//! `threads`, `stackTrace` and `exceptionInfo`.

use holdpoint_protocol::dap::requests::StackTraceArguments;
use holdpoint_protocol::dap::responses::{
    ExceptionInfoResponse, StackTraceResponse, ThreadsResponse,
};
use holdpoint_protocol::dap::types::{ExceptionBreakMode, ExceptionDetails, StackFrame, Thread};
use holdpoint_protocol::inert::InertLines;
use serde_json::json;

use super::{number, paging};
use crate::Error;
use crate::breakpoints::Filter;
use crate::dap::Adapter;
use crate::point::Phase;
use crate::run::Driver;
use crate::session::{Reason, Session};

pub(super) fn threads(session: &mut Session) -> ThreadsResponse {
    let threads = session.threads().into_iter();
    ThreadsResponse {
        threads: threads
            .map(|(id, name)| Thread {
                id: number(id),
                name,
            })
            .collect(),
    }
}

pub(super) fn stack_trace(
    adapter: &mut Adapter,
    arguments: &StackTraceArguments,
) -> Result<StackTraceResponse, Error> {
    let thread = usize::try_from(arguments.thread_id).map_err(|_| Error::Stale("thread"))?;
    let point = adapter.session.thread(thread)?;
    let run = &adapter.session.run;
    let ids = adapter.handles.stack(thread, || run.spot(&point).stack());
    let total_frames = Some(ids.end - ids.start);
    let (start, levels) = paging(arguments.start_frame, arguments.levels);
    let frames = ids
        .skip(start)
        .take(levels.unwrap_or(usize::MAX))
        .map(|id| {
            let frame = adapter.handles.frame(id)?;
            let location = frame.location(run);
            let (line, column) =
                location.map_or((0, 0), |location| adapter.editor.position(location));
            Ok(StackFrame {
                id,
                name: frame.name.clone(),
                source: location.map(|location| adapter.editor.source(location.file)),
                line,
                column,
                can_restart: matches!(run.driver, Driver::Followed(_)).then_some(false),
                ..StackFrame::default()
            })
        });
    Ok(StackTraceResponse {
        stack_frames: frames.collect::<Result<_, Error>>()?,
        total_frames,
    })
}

pub(super) fn exception_info(session: &Session) -> Result<ExceptionInfoResponse, Error> {
    let stop = session.stop()?;
    let Reason::Exception(filter) = stop.reason else {
        return Err(Error::invalid("the run is not stopped at an exception"));
    };
    let why = session.run.spot(&stop.point).why(&stop.point.step);
    let mut details = ExceptionDetails {
        stack_trace: Some(InertLines(why).to_string()),
        ..ExceptionDetails::default()
    };
    let (exception_id, description) = match &stop.point.phase {
        Phase::Failed(error) => {
            let message = InertLines(&error.message).to_string();
            details.message = Some(message.clone());
            details.type_name = json!(error.category).as_str().map(str::to_owned);
            details.evaluate_name = Some("error".to_owned());
            (error.code.to_string(), message)
        }
        _ => (
            filter.name().to_owned(),
            InertLines(stop.describe(&session.run)).to_string(),
        ),
    };
    Ok(ExceptionInfoResponse {
        exception_id,
        description: Some(description),
        break_mode: match filter {
            Filter::Fail => ExceptionBreakMode::Unhandled,
            _ => ExceptionBreakMode::Always,
        },
        details: Some(details),
    })
}
