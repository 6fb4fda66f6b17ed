//! The chat completions format, which fourteen providers speak.

use holdpoint_protocol::model::{ModelReply, Thinking};
use serde_json::{Value, json};

use super::{Draft, DraftCall, Stop, Tokens, Wire, append, count, items, non_empty, set, text};
use crate::models::offer::wire_name;
use crate::models::providers::Endpoint;
use crate::models::request::{Attachment, Concession, Request, Turn};

pub(super) fn body(endpoint: &Endpoint, request: &Request) -> Value {
    let (provider, concessions) = (endpoint.provider.id, &request.concessions);
    let mut body = json!({"model": endpoint.model, "messages": messages(request), "stream": true});
    // Mistral reports usage unasked, and has no such option.
    if provider != "mistral" && !concessions.has(Concession::NoStreamOptions) {
        body["stream_options"] = json!({"include_usage": true});
    }
    let has_new_limit = (provider == "openai" && endpoint.is_official)
        || concessions.has(Concession::NewTokenLimit);
    let limit = if has_new_limit {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    set(&mut body, limit, request.call.max_tokens);
    set(&mut body, "temperature", request.temperature());
    set(
        &mut body,
        "response_format",
        request.native_schema().map(|schema| match provider {
            "deepseek" => json!({"type": "json_object"}),
            _ => {
                json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}})
            }
        }),
    );
    set(&mut body, "tools", request.offer.declare(|tool| {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
        json!({"type": "function", "function": function})
    }));
    if let Some(thinking) = request.call.thinking {
        let (key, value) = ask_to_think(provider, thinking);
        body[key] = value;
    }
    body
}

fn ask_to_think(provider: &str, thinking: Thinking) -> (&'static str, Value) {
    match (provider, thinking.budget_tokens) {
        ("openrouter", Some(budget)) => ("reasoning", json!({"max_tokens": budget})),
        ("openrouter", None) => ("reasoning", json!({"enabled": true})),
        ("deepseek" | "moonshot", _) => ("thinking", json!({"type": "enabled"})),
        ("mistral", _) | (_, Some(16_384..)) => ("reasoning_effort", json!("high")),
        (_, Some(..=2048)) => ("reasoning_effort", json!("low")),
        _ => ("reasoning_effort", json!("medium")),
    }
}

fn messages(request: &Request) -> Vec<Value> {
    let mut messages = Vec::new();
    messages.extend(
        request
            .system()
            .map(|system| json!({"role": "system", "content": system})),
    );
    messages.push(json!({"role": "user", "content": prompt(request)}));
    for turn in &request.turns {
        match turn {
            Turn::Assistant(reply) => messages.push(assistant(reply)),
            Turn::User(text) => messages.push(json!({"role": "user", "content": text})),
            Turn::Results(results) => messages.extend(results.iter().map(|result| {
                json!({"role": "tool", "tool_call_id": result.id, "content": result.text()})
            })),
        }
    }
    messages
}

fn prompt(request: &Request) -> Value {
    if request.images.is_empty() {
        return json!(request.call.prompt);
    }
    let images = request.images.iter().map(|image| {
        let url = match image {
            Attachment::Inline { media_type, base64 } => {
                format!("data:{media_type};base64,{base64}")
            }
            Attachment::Url(url) => (*url).to_owned(),
        };
        json!({"type": "image_url", "image_url": {"url": url}})
    });
    std::iter::once(json!({"type": "text", "text": request.call.prompt}))
        .chain(images)
        .collect()
}

fn assistant(reply: &ModelReply) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text});
    if !reply.tool_calls.is_empty() {
        let calls = reply.tool_calls.iter().map(|requested| {
            let (name, arguments) = (wire_name(&requested.call.tool), json!(requested.call.args).to_string());
            json!({"id": requested.id, "type": "function", "function": {"name": name, "arguments": arguments}})
        });
        message["tool_calls"] = calls.collect();
    }
    if let Some([reasoning, details @ ..]) = Wire::OpenAi.kept_parts(reply).map(Vec::as_slice) {
        set(
            &mut message,
            "reasoning_content",
            reasoning["reasoning_content"].as_str(),
        );
        set(
            &mut message,
            "reasoning_details",
            (!details.is_empty()).then_some(details),
        );
    }
    message
}

pub(super) fn read(event: &Value, draft: &mut Draft) {
    let choice = &event["choices"][0];
    let message = choice.get("delta").unwrap_or(&choice["message"]);
    draft.text.push_str(text(&message["content"]));
    // Mistral's thinking models send a list of typed parts.
    for part in items(&message["content"])
        .iter()
        .filter(|part| part["type"] == "text")
    {
        draft.text.push_str(text(&part["text"]));
    }
    read_reasoning(message, draft);
    for piece in items(&message["tool_calls"]) {
        read_call(piece, &mut draft.calls);
    }
    match (&mut draft.stop, non_empty(&message["refusal"])) {
        (Some(Stop::Refused(reason)), piece) => reason.push_str(piece.unwrap_or_default()),
        (stop, Some(piece)) => *stop = Some(Stop::Refused(piece.to_owned())),
        (stop, None) => {
            *stop = non_empty(&choice["finish_reason"])
                .map(stop_for)
                .or(stop.take());
        }
    }

    let mut places = [&event["usage"], &event["x_groq"]["usage"], &choice["usage"]].into_iter();
    if let Some(usage) = places.find(|usage| usage["prompt_tokens"].is_u64()) {
        let input = count(&usage["prompt_tokens"]);
        draft.tokens = Some(Tokens {
            input,
            cached_input: count(&usage["prompt_tokens_details"]["cached_tokens"]),
            // xAI counts thinking in the total alone.
            output: count(&usage["completion_tokens"])
                .max(count(&usage["total_tokens"]).saturating_sub(input)),
        });
        draft.charged_usd = usage["cost"].as_f64().filter(|usd| *usd >= 0.0);
    }
}

/// Keeps the text of the reasoning as the first part, and a gateway's signed records after it.
fn read_reasoning(message: &Value, draft: &mut Draft) {
    let (piece, details) = (
        non_empty(&message["reasoning_content"]),
        items(&message["reasoning_details"]),
    );
    if piece.is_none() && details.is_empty() {
        return;
    }
    if !std::mem::replace(&mut draft.has_reasoning, true) {
        draft.parts.push(json!({}));
    }
    if let Some(piece) = piece {
        append(&mut draft.parts[0], "reasoning_content", piece);
    }
    draft.parts.extend_from_slice(details);
}

fn read_call(piece: &Value, calls: &mut Vec<DraftCall>) {
    let (index, id) = (piece["index"].as_u64(), non_empty(&piece["id"]));
    let name = non_empty(&piece["function"]["name"]);
    // Some servers give every call the same index, or none; a new id or name then starts a call.
    let continued = calls
        .iter()
        .rposition(|call| call.index == index)
        .filter(|&at| match id {
            Some(id) => calls[at].id.as_deref() == Some(id),
            None => name.is_none() || calls[at].name.is_empty(),
        });
    let at = continued.unwrap_or_else(|| {
        calls.push(DraftCall {
            index,
            id: id.map(str::to_owned),
            ..DraftCall::default()
        });
        calls.len() - 1
    });
    let call = &mut calls[at];
    if let Some(name) = name {
        name.clone_into(&mut call.name);
    }
    match &piece["function"]["arguments"] {
        whole @ Value::Object(_) => call.arguments = whole.to_string(),
        piece => call.arguments.push_str(text(piece)),
    }
}

fn stop_for(reason: &str) -> Stop {
    match reason {
        "length" | "model_length" => Stop::CutOff(reason.to_owned()),
        "content_filter" => Stop::Refused(reason.to_owned()),
        "error" | "insufficient_system_resource" => Stop::Failed(reason.to_owned()),
        _ => Stop::Finished,
    }
}
