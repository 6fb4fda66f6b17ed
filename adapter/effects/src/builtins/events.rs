//! `nika:log`, `nika:emit` and `nika:assert`: what a workflow says about itself.

use holdpoint_protocol::Failure;
use serde_json::Value;

use super::{Args, failed, plain_text};
use crate::{Context, Progress};

pub(super) fn log(args: Args, context: &Context) -> Value {
    context.progress.send(Progress::Log {
        level: args.text("level").unwrap_or("info").to_owned(),
        message: plain_text(args.get("message")).into_owned(),
        data: args.given("data").cloned(),
    });
    Value::Null
}

pub(super) fn emit(args: Args, context: &Context) -> Value {
    context.progress.send(Progress::Emit {
        event: args.required("event_type").to_owned(),
        payload: args.get("payload").clone(),
    });
    Value::Null
}

pub(super) fn assert(args: Args) -> Result<Value, Failure> {
    if args.flag("condition") == Some(true) {
        return Ok(Value::Bool(true));
    }
    let message = args.text("message").unwrap_or("the condition is false");
    Err(failed("NIKA-BUILTIN-ASSERT-001", message))
}
