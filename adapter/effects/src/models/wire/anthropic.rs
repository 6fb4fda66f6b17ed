//! Anthropic's messages format.

use holdpoint_protocol::model::ModelReply;
use serde_json::{Value, json};

use super::{Draft, DraftCall, Stop, Wire, append, count, items, non_empty, set, text};
use crate::models::offer::wire_name;
use crate::models::providers::Endpoint;
use crate::models::request::{Attachment, Concession, Request, Turn};
use crate::value::{MAX_MESSAGE_VALUES, check_message, parse_lenient};

/// The format requires a limit.
const DEFAULT_MAX_TOKENS: u64 = 8192;
const MIN_THINKING_BUDGET: u64 = 1024;

pub(super) fn body(endpoint: &Endpoint, request: &Request) -> Value {
    let mut body = json!({"model": endpoint.model, "messages": messages(request), "stream": true});
    let mut max_tokens = request.call.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    match request.call.thinking {
        // The scale ends at 1, and a model that thinks takes no temperature.
        None => set(
            &mut body,
            "temperature",
            request.temperature().map(|heat| heat.min(1.0)),
        ),
        Some(thinking)
            if thinking.budget_tokens.is_some()
                == request.concessions.has(Concession::OtherThinking) =>
        {
            body["thinking"] = json!({"type": "adaptive"});
        }
        Some(thinking) => {
            let budget = thinking
                .budget_tokens
                .unwrap_or(max_tokens / 2)
                .max(MIN_THINKING_BUDGET);
            body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
            // The limit includes the budget, and must exceed it.
            if max_tokens <= budget {
                max_tokens = max_tokens.saturating_add(budget);
            }
        }
    }
    body["max_tokens"] = max_tokens.into();
    set(&mut body, "system", request.system());
    set(
        &mut body,
        "output_config",
        request
            .native_schema()
            .map(|schema| json!({"format": {"type": "json_schema", "schema": schema}})),
    );
    set(&mut body, "tools", request.offer.declare(|tool| {
        json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
    }));
    body
}

fn messages(request: &Request) -> Value {
    let images = request.images.iter().map(|image| {
        let source = match image {
            Attachment::Inline { media_type, base64 } => {
                json!({"type": "base64", "media_type": media_type, "data": base64})
            }
            Attachment::Url(url) => json!({"type": "url", "url": url}),
        };
        json!({"type": "image", "source": source})
    });
    let prompt = if request.images.is_empty() {
        json!(request.call.prompt)
    } else {
        images
            .chain([json!({"type": "text", "text": request.call.prompt})])
            .collect()
    };
    let turns = request.turns.iter().map(|turn| match turn {
        Turn::Assistant(reply) => ("assistant", assistant(reply)),
        Turn::User(text) => ("user", json!(text)),
        Turn::Results(results) => {
            let blocks = results.iter().map(|result| {
                json!({"type": "tool_result", "tool_use_id": result.id, "content": result.text(), "is_error": result.is_error})
            });
            ("user", blocks.collect())
        }
    });
    let messages = std::iter::once(("user", prompt)).chain(turns);
    messages
        .map(|(role, content)| json!({"role": role, "content": content}))
        .collect()
}

fn assistant(reply: &ModelReply) -> Value {
    if let Some(blocks) = Wire::Anthropic.kept_parts(reply) {
        return json!(blocks);
    }
    // A blank text block is rejected.
    let said = (!reply.text.trim().is_empty()).then(|| json!({"type": "text", "text": reply.text}));
    let calls = reply.tool_calls.iter().map(|requested| {
        let name = wire_name(&requested.call.tool);
        json!({"type": "tool_use", "id": requested.id, "name": name, "input": requested.call.args})
    });
    said.into_iter().chain(calls).collect()
}

pub(super) fn read(event: &Value, draft: &mut Draft) {
    match text(&event["type"]) {
        "message_start" => read_usage(&event["message"]["usage"], draft),
        "content_block_start" => start_block(&event["content_block"], draft),
        "content_block_delta" => continue_block(&event["delta"], draft),
        "content_block_stop" => end_block(draft),
        "message_delta" => {
            read_stop(&event["delta"], draft);
            read_usage(&event["usage"], draft);
        }
        // A whole reply. Pings and unknown events have none of its fields.
        _ => {
            for block in items(&event["content"]) {
                start_block(block, draft);
                end_block(draft);
            }
            read_stop(event, draft);
            read_usage(&event["usage"], draft);
        }
    }
}

fn start_block(block: &Value, draft: &mut Draft) {
    match text(&block["type"]) {
        "text" => draft.text.push_str(text(&block["text"])),
        "tool_use" => draft.calls.push(DraftCall {
            id: non_empty(&block["id"]).map(str::to_owned),
            name: text(&block["name"]).to_owned(),
            ..DraftCall::default()
        }),
        "thinking" | "redacted_thinking" => draft.has_reasoning = true,
        _ => {}
    }
    draft.keep(block);
}

fn continue_block(delta: &Value, draft: &mut Draft) {
    draft.text.push_str(text(&delta["text"]));
    if let Some(call) = draft.calls.last_mut() {
        call.arguments.push_str(text(&delta["partial_json"]));
    }
    for key in ["text", "thinking", "signature"] {
        if let (Some(block), Some(piece)) = (draft.parts.last_mut(), delta[key].as_str()) {
            append(block, key, piece);
        }
    }
}

/// A call's input either came with its block or was streamed after it.
fn end_block(draft: &mut Draft) {
    let block = draft
        .parts
        .last_mut()
        .filter(|block| block["type"] == "tool_use");
    let (Some(block), Some(call)) = (block, draft.calls.last_mut()) else {
        return;
    };
    if call.arguments.is_empty() {
        call.arguments = block["input"].to_string();
    } else if let Ok(values) = check_message(&call.arguments) {
        draft.kept_values += values;
        if draft.kept_values <= MAX_MESSAGE_VALUES
            && let Ok(input) = parse_lenient(&call.arguments)
        {
            block["input"] = input;
        }
    }
}

fn read_stop(message: &Value, draft: &mut Draft) {
    let Some(reason) = non_empty(&message["stop_reason"]) else {
        return;
    };
    draft.stop = Some(match reason {
        "max_tokens" | "model_context_window_exceeded" => Stop::CutOff(reason.to_owned()),
        "refusal" => Stop::Refused(reason.to_owned()),
        _ => Stop::Finished,
    });
}

/// Counts are cumulative, and a later event may leave the input's out.
fn read_usage(usage: &Value, draft: &mut Draft) {
    if let Some(fresh) = usage["input_tokens"].as_u64() {
        let tokens = draft.tokens.get_or_insert_default();
        tokens.cached_input = count(&usage["cache_read_input_tokens"]);
        let stored = count(&usage["cache_creation_input_tokens"]);
        tokens.input = fresh
            .saturating_add(stored)
            .saturating_add(tokens.cached_input);
    }
    if let Some(output) = usage["output_tokens"].as_u64() {
        draft.tokens.get_or_insert_default().output = output;
    }
}
