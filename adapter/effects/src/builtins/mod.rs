//! The `nika:` tools that need no engine state.
//!
//! A call's arguments are judged once, against the catalogue. Past that point a builtin reads them
//! through [`Args`], and checks only what their shapes cannot say.

mod args;
mod change;
mod compose;
mod convert;
mod data;
mod decide;
mod events;
mod fetch;
mod hash;
mod notify;
mod read;
mod search;
mod time;

use holdpoint_language::catalogue::{self, Place};
use holdpoint_protocol::call::ToolCall;
use holdpoint_protocol::{Category, Failure};
use serde_json::Value;

use crate::excerpt::head as excerpt;
use crate::files::{Files, blocking, with_files};
use crate::value::weighs_at_most;
use crate::{Context, Effects};
use args::{Args, content_bytes, plain_text};
pub use change::FileChange;
pub(crate) use read::read_bytes;

/// The heaviest argument that a pure builtin handles sooner than another thread would wake.
const QUICK_ARGUMENT: usize = 8 << 10;

pub(crate) async fn call(
    effects: &Effects,
    context: &Context,
    call: &ToolCall,
) -> Result<Value, Failure> {
    check(call)?;
    let args = Args::of(call);
    let on_files = |builtin: fn(Args, &Files) -> Result<Value, Failure>| {
        let call = call.clone();
        with_files(&effects.setup, &context.permits, move |files| {
            builtin(Args::of(&call), files)
        })
    };
    match call.tool.as_str() {
        "nika:log" => Ok(events::log(args, context)),
        "nika:emit" => Ok(events::emit(args, context)),
        "nika:assert" => events::assert(args),
        "nika:wait" => time::wait(args, context).await,
        "nika:date" => time::date(args, context),
        "nika:uuid" => Ok(data::uuid(args, context)),
        "nika:jq" => (effects.jq)
            .run(
                args.required("expression"),
                args.get("input"),
                context.start(),
            )
            .await
            .map_err(|error| failed("NIKA-BUILTIN-JQ-001", error.to_string())),
        "nika:json_diff" => compute(call, data::json_diff).await,
        "nika:json_merge_patch" => compute(call, |args| Ok(data::json_merge_patch(args))).await,
        "nika:hash" => compute(call, hash::hash).await,
        // YAML's aliases make much of little.
        "nika:convert" if args.get("from") == "yaml" => compute_aside(call, convert::convert).await,
        "nika:convert" => compute(call, convert::convert).await,
        "nika:validate" => compute_aside(call, data::validate).await,
        "nika:compose" => compute_aside(call, |args| Ok(compose::compose(args))).await,
        "nika:decide" => on_files(decide::decide).await,
        "nika:read" => on_files(read::read).await,
        "nika:glob" => on_files(search::glob).await,
        "nika:grep" => on_files(search::grep).await,
        "nika:write" => on_files(|args, files| change::write(args, files)?.apply()).await,
        "nika:edit" => on_files(change::edit_now).await,
        "nika:remove_file" => on_files(|args, files| change::remove(args, files)?.apply()).await,
        "nika:fetch" => fetch::fetch(args, effects, context).await,
        "nika:notify" => notify::notify(args, effects, context).await,
        _ => Err(cannot_run(call)),
    }
}

/// What `call` would do to a file, or nothing if it is not a builtin that changes one.
pub(crate) fn preview(call: &ToolCall, files: &Files) -> Result<Option<FileChange>, Failure> {
    let plan = match call.tool.as_str() {
        "nika:write" => change::write,
        "nika:edit" => change::edit,
        "nika:remove_file" => change::remove,
        _ => return Ok(None),
    };
    check(call)?;
    Ok(Some(plan(Args::of(call), files)?.into()))
}

fn check(call: &ToolCall) -> Result<(), Failure> {
    match catalogue::builtin(&call.tool) {
        // A log has no failures.
        Some(builtin) if builtin.name == "nika:log" => Ok(()),
        Some(builtin) if builtin.place != Place::Media => {
            catalogue::check_args(builtin, &call.args)
        }
        _ => Err(cannot_run(call)),
    }
}

fn cannot_run(call: &ToolCall) -> Failure {
    invalid(
        "NIKA-INVOKE-001",
        format!("Holdpoint cannot run `{}`", call.tool),
    )
}

type PureBuiltin = fn(Args) -> Result<Value, Failure>;

/// Runs a builtin whose work is proportional to its arguments: here, if they are small.
async fn compute(call: &ToolCall, builtin: PureBuiltin) -> Result<Value, Failure> {
    if call
        .args
        .values()
        .all(|value| weighs_at_most(value, QUICK_ARGUMENT))
    {
        return builtin(Args::of(call));
    }
    compute_aside(call, builtin).await
}

/// Runs a builtin on another thread.
async fn compute_aside(call: &ToolCall, builtin: PureBuiltin) -> Result<Value, Failure> {
    let call = call.clone();
    blocking(move || builtin(Args::of(&call))).await
}

/// The call was asked for something that it cannot mean.
fn invalid(code: &'static str, message: impl Into<String>) -> Failure {
    Failure::new(code, Category::ValidationError, message)
}

/// The call was sound, but did not succeed.
fn failed(code: &'static str, message: impl Into<String>) -> Failure {
    Failure::new(code, Category::ToolError, message)
}
