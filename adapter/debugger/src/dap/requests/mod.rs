//! One handler for each request. Handlers return a result, and never write a message.

mod breakpoints;
mod completions;
mod evaluate;
mod execution;
mod gates;
mod initialize;
mod launch;
mod sources;
mod stack;
mod variables;

use holdpoint_protocol::dap::{Body, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) use self::execution::disconnect;
use super::Adapter;
use crate::Error;
use crate::session::{Motion, Session};

pub(super) async fn handle(adapter: &mut Adapter, request: &Request) -> Result<Body, Error> {
    let session = &mut adapter.session;
    match request.command.as_str() {
        "initialize" => standard(Ok(initialize::initialize(adapter, read(request)?))),
        "launch" => standard(launch::launch(adapter, read(request)?).await),
        "attach" => standard(launch::attach(adapter, read(request)?).await),
        "configurationDone" => acknowledge(session, Session::configure),
        "restart" => standard(launch::restart(adapter, read(request)?)),
        "terminate" => acknowledge(session, Session::terminate),
        // The request that it names has been dealt with by now.
        "cancel" => Ok(Body::default()),

        "setBreakpoints" => standard(breakpoints::set_lines(adapter, read(request)?)),
        "breakpointLocations" => standard(breakpoints::locations(adapter, &read(request)?)),
        "setFunctionBreakpoints" => standard(Ok(breakpoints::set_names(session, read(request)?))),
        "setExceptionBreakpoints" => {
            standard(Ok(breakpoints::set_filters(session, read(request)?)))
        }
        "dataBreakpointInfo" => standard(breakpoints::output_info(adapter, read(request)?)),
        "setDataBreakpoints" => standard(Ok(breakpoints::set_outputs(session, read(request)?))),

        "continue" => standard(execution::resume(session)),
        "next" => standard(session.go(Motion::Over)),
        "stepIn" => standard(session.go(Motion::Into)),
        "stepOut" => standard(session.go(Motion::Out)),
        "stepBack" => standard(session.go(Motion::Back)),
        "reverseContinue" => standard(session.go(Motion::Reverse)),
        "pause" => acknowledge(session, Session::pause),
        "restartFrame" => standard(execution::restart_frame(adapter, &read(request)?)),

        "threads" => standard(Ok(stack::threads(session))),
        "stackTrace" => standard(stack::stack_trace(adapter, &read(request)?)),
        "exceptionInfo" => standard(stack::exception_info(session)),
        "scopes" => standard(variables::scopes(adapter, &read(request)?)),
        "variables" => standard(variables::variables(adapter, &read(request)?)),
        "setVariable" => standard(evaluate::set_variable(adapter, &read(request)?)),
        "setExpression" => standard(evaluate::set_expression(adapter, &read(request)?)),
        "evaluate" => standard(evaluate::evaluate(adapter, read(request)?).await),
        "completions" => standard(completions::completions(adapter, &read(request)?)),
        "source" => standard(sources::source(adapter, read(request)?)),
        "loadedSources" => standard(Ok(sources::loaded(adapter))),

        "holdpoint/gates" => Ok(Body::custom(&gates::gates(session))),
        "holdpoint/answer" => Ok(Body::custom(&gates::answer(session, read(request)?).await?)),
        unknown => Err(Error::Invalid(format!("unknown request `{unknown}`"))),
    }
}

/// A count or an index, as the protocol carries it.
pub(super) fn number(count: usize) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}

/// A start and a count, of which zero, like none, means all.
fn paging(start: Option<i64>, count: Option<i64>) -> (usize, Option<usize>) {
    let read = |number: Option<i64>| usize::try_from(number?).ok();
    (
        read(start).unwrap_or(0),
        read(count).filter(|&count| count > 0),
    )
}

fn read<T: DeserializeOwned>(request: &Request) -> Result<T, Error> {
    let command = &request.command;
    request
        .arguments()
        .map_err(|error| Error::Invalid(format!("the arguments of `{command}` are wrong: {error}")))
}

#[expect(
    clippy::unnecessary_wraps,
    reason = "it stands among handlers that can fail"
)]
fn acknowledge(session: &mut Session, act: fn(&mut Session)) -> Result<Body, Error> {
    act(session);
    Ok(Body::default())
}

fn standard(body: Result<impl Serialize, Error>) -> Result<Body, Error> {
    body.map(|body| Body::standard(&body))
}
