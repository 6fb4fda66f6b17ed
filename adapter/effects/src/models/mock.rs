//! The `mock` provider: it echoes the prompt, fills a schema, and calls the first tool on offer.
//!
//! Three of its models answer from the run's environment instead, to rehearse other cases.

use holdpoint_protocol::Failure;
use holdpoint_protocol::call::ToolCall;
use holdpoint_protocol::model::{ModelReply, RequestedCall, Usage};
use serde_json::{Map, Value};

use super::contract::Contract;
use super::offer::{DONE, Tool};
use super::provider_failure;
use super::providers::non_blank;
use super::rejection::may_pass;
use super::request::Request;
use super::sample::sample;
use crate::{Context, Environment, Progress};

const RESPONSE: &str = "NIKA_MOCK_RESPONSE";
const STATUS: &str = "NIKA_MOCK_STATUS";

pub(super) fn answer(
    model: &str,
    env: &Environment,
    context: &Context,
    request: &Request,
    contract: Option<&Contract>,
) -> Result<ModelReply, Failure> {
    let call = request.call;
    let text = match (model, non_blank(env, RESPONSE), &call.schema) {
        ("mock-error", response, _) => return Err(failure(env, response)),
        ("mock-json" | "mock-streaming", Some(response), _) => response.to_owned(),
        (_, _, Some(schema)) => sample(schema).to_string(),
        ("mock-json", ..) => "{}".to_owned(),
        _ => ["mock(echo) · ", &call.prompt].concat(),
    };
    let tool_calls = next_tool(request).map(|tool| RequestedCall {
        id: format!("call_{}", call.transcript.len()),
        call: ToolCall {
            tool: tool.id.clone(),
            args: match sample(&tool.parameters) {
                Value::Object(args) => args,
                _ => Map::new(),
            },
        },
    });
    for piece in text.split_inclusive(|c| c == ' ' && model == "mock-streaming") {
        context.progress.send(Progress::Tokens(piece.to_owned()));
    }
    let tokens = |text: &str| text.len().div_ceil(4) as u64;
    let mut reply = ModelReply {
        usage: Usage {
            input_tokens: tokens(&call.prompt) + call.system.as_deref().map_or(0, tokens),
            output_tokens: tokens(&text),
            cost_usd: Some(0.0),
        },
        text,
        tool_calls: tool_calls.into_iter().collect(),
        ..ModelReply::default()
    };
    match contract.map_or(Ok(()), |contract| contract.settle(&mut reply)) {
        Ok(()) => Ok(reply),
        Err(misfit) => Err(misfit.into_failure(reply)),
    }
}

/// Fails as a provider that answers with the set status would.
fn failure(env: &Environment, response: Option<&str>) -> Failure {
    let Ok(status @ 400..600) = non_blank(env, STATUS).unwrap_or("503").parse() else {
        return provider_failure(format!("{STATUS} must be an HTTP status from 400 to 599"));
    };
    let said = response.unwrap_or("this model always fails");
    provider_failure(format!("mock answered HTTP {status}: {said}"))
        .transient(may_pass(status))
        .with_detail("status_code", status)
}

/// The first tool on offer, and once that has been tried, `nika:done` if it is there.
fn next_tool<'a>(request: &'a Request) -> Option<&'a Tool> {
    let tools = &request.offer.tools;
    let has_tried = !request.call.transcript.is_empty();
    let done = tools.iter().find(|tool| has_tried && tool.id == DONE);
    done.or(tools.first())
}
