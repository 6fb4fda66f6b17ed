//! The chat completions format, which fourteen providers speak.

use holdpoint_protocol::model::{ModelReply, Thinking};
use serde_json::{Value, json};

use super::{Draft, DraftCall, Stop, Tokens, Wire, append, count, items, non_empty, set, text};
use crate::models::offer::wire_name;
use crate::models::providers::{Endpoint, Provider};
use crate::models::request::{Attachment, Concession, Request, Turn};

const XAI_TICKS_PER_USD: f64 = 1e10;

pub(super) fn body(endpoint: &Endpoint, request: &Request) -> Value {
    let (provider, concessions) = (endpoint.provider.id, &request.concessions);
    let messages = messages(endpoint.provider, request);
    let mut body = json!({"model": endpoint.model, "messages": messages, "stream": true});
    // Mistral reports usage unasked, and has no such option.
    if provider != "mistral" && !concessions.has(Concession::NoStreamOptions) {
        body["stream_options"] = json!({"include_usage": true});
    }
    // With a URL of the user's, `openai` stands for any server.
    let has_new_limit = provider == "moonshot"
        || (provider == "openai" && endpoint.is_official)
        || concessions.has(Concession::NewTokenLimit);
    let limit = if has_new_limit {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    set(&mut body, limit, request.call.max_tokens);
    set(&mut body, "temperature", request.temperature());
    let format = (request.native_schema()).and_then(|schema| response_format(provider, schema));
    set(&mut body, "response_format", format);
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

fn response_format(provider: &str, schema: &Value) -> Option<Value> {
    match provider {
        // These two can hold a model to nothing but an object.
        "deepseek" | "localai" if schema["type"] != "object" => None,
        "deepseek" => Some(json!({"type": "json_object"})),
        _ => Some(
            json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}),
        ),
    }
}

fn ask_to_think(provider: &str, thinking: Thinking) -> (&'static str, Value) {
    match (provider, thinking.budget_tokens) {
        ("openrouter", Some(budget)) => ("reasoning", json!({"max_tokens": budget})),
        ("openrouter", None) => ("reasoning", json!({"enabled": true})),
        ("llamacpp", Some(budget)) => ("reasoning_budget_tokens", json!(budget)),
        ("deepseek" | "moonshot", _) => ("thinking", json!({"type": "enabled"})),
        ("mistral", _) | (_, Some(16_384..)) => ("reasoning_effort", json!("high")),
        (_, Some(..=2048)) => ("reasoning_effort", json!("low")),
        _ => ("reasoning_effort", json!("medium")),
    }
}

fn messages(provider: Provider, request: &Request) -> Vec<Value> {
    let system = request.system();
    let mut messages = Vec::new();
    messages.extend(system.map(|system| json!({"role": "system", "content": system})));
    messages.push(json!({"role": "user", "content": prompt(request)}));
    for turn in &request.turns {
        match turn {
            Turn::Assistant(reply) => messages.push(assistant(provider, reply)),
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

fn assistant(provider: Provider, reply: &ModelReply) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text});
    if !reply.tool_calls.is_empty() {
        let calls = reply.tool_calls.iter().map(|requested| {
            let (name, arguments) = (wire_name(&requested.call.tool), json!(requested.call.args).to_string());
            json!({"id": requested.id, "type": "function", "function": {"name": name, "arguments": arguments}})
        });
        message["tool_calls"] = calls.collect();
    }
    if let Some([reasoning, details @ ..]) = Wire::OpenAi.kept_parts(reply).map(Vec::as_slice) {
        let content = reasoning["reasoning_content"].as_str();
        set(&mut message, "reasoning_content", content);
        // A gateway writes this too, but what is behind it may reject it.
        let plain = reasoning["reasoning"].as_str();
        set(
            &mut message,
            "reasoning",
            plain.filter(|_| provider.is_local),
        );
        let details = (!details.is_empty()).then_some(details);
        set(&mut message, "reasoning_details", details);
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
        draft.tokens = Some(tokens(usage));
        draft.charged_usd = charge(usage);
    }
}

fn tokens(usage: &Value) -> Tokens {
    let input = count(&usage["prompt_tokens"]);
    let cached = [
        &usage["prompt_tokens_details"]["cached_tokens"],
        &usage["prompt_cache_hit_tokens"],
        &usage["cached_tokens"],
    ];
    Tokens {
        input,
        cached_input: cached.into_iter().find_map(Value::as_u64).unwrap_or(0),
        // xAI counts thinking in the total alone.
        output: count(&usage["completion_tokens"])
            .max(count(&usage["total_tokens"]).saturating_sub(input)),
    }
}

/// What the provider says that a reply cost.
fn charge(usage: &Value) -> Option<f64> {
    // xAI writes zero when it does not know.
    let ticks = usage["cost_in_usd_ticks"].as_f64();
    if let Some(ticks) = ticks.filter(|ticks| *ticks > 0.0) {
        return Some(ticks / XAI_TICKS_PER_USD);
    }
    // On the user's own key, `cost` is only OpenRouter's fee.
    let upstream = if usage["is_byok"] == true {
        usage["cost_details"]["upstream_inference_cost"].as_f64()?
    } else {
        0.0
    };
    Some(usage["cost"].as_f64()? + upstream).filter(|usd| *usd >= 0.0)
}

/// Keeps the text of the reasoning as the first part, and a gateway's signed records after it.
fn read_reasoning(message: &Value, draft: &mut Draft) {
    if draft.parts.is_empty() {
        draft.parts.push(json!({}));
    }
    for key in ["reasoning_content", "reasoning"] {
        // Moonshot wants even an empty one back.
        if let Some(piece) = message[key].as_str() {
            append(&mut draft.parts[0], key, piece);
            draft.has_reasoning = true;
        }
    }
    let is_text = |detail: &Value| detail["type"] == "reasoning.text";
    for detail in items(&message["reasoning_details"]) {
        match draft.parts.last_mut() {
            // A signature holds for the whole text, and comes with its last piece.
            Some(last)
                if is_text(last) && is_text(detail) && text(&last["signature"]).is_empty() =>
            {
                append(last, "text", text(&detail["text"]));
                set(last, "signature", non_empty(&detail["signature"]));
            }
            _ => draft.keep(detail),
        }
        draft.has_reasoning = true;
    }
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
        "error" | "abort" | "repetition" | "insufficient_system_resource" => {
            Stop::Failed(reason.to_owned())
        }
        _ => Stop::Finished,
    }
}
