//! Gemini's `generateContent` format.

use holdpoint_protocol::model::ModelReply;
use serde_json::{Value, json};

use super::{Draft, DraftCall, Stop, Tokens, Wire, count, items, non_empty, set, text};
use crate::models::offer::wire_name;
use crate::models::request::{Attachment, Request, Turn};

/// The thinking budget that leaves the amount to the model.
const DYNAMIC_BUDGET: i64 = -1;

pub(super) fn body(request: &Request) -> Value {
    let mut config = json!({});
    set(&mut config, "temperature", request.temperature());
    set(&mut config, "maxOutputTokens", request.call.max_tokens);
    if let Some(schema) = request.native_schema() {
        config["responseMimeType"] = json!("application/json");
        config["responseJsonSchema"] = schema.clone();
    }
    set(&mut config, "thinkingConfig", request.call.thinking.map(|thinking| {
        json!({"thinkingBudget": thinking.budget_tokens.map_or(json!(DYNAMIC_BUDGET), Value::from)})
    }));

    let mut body = json!({"contents": contents(request), "generationConfig": config});
    set(
        &mut body,
        "systemInstruction",
        request
            .system()
            .map(|system| json!({"parts": [{"text": system}]})),
    );
    let functions = request.offer.declare(|tool| {
        json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters})
    });
    set(
        &mut body,
        "tools",
        functions.map(|functions| json!([{"functionDeclarations": functions}])),
    );
    body
}

fn contents(request: &Request) -> Value {
    let images = request.images.iter().map(|image| match image {
        Attachment::Inline { media_type, base64 } => {
            json!({"inlineData": {"mimeType": media_type, "data": base64}})
        }
        Attachment::Url(url) => {
            json!({"fileData": {"mimeType": media_type_of(url), "fileUri": url}})
        }
    });
    let prompt = std::iter::once(json!({"text": request.call.prompt})).chain(images);
    let turns = request.turns.iter().map(|turn| match turn {
        Turn::Assistant(reply) => ("model", assistant(reply)),
        Turn::User(text) => ("user", json!([{"text": text}])),
        Turn::Results(results) => {
            let parts = results.iter().map(|result| {
                let key = if result.is_error { "error" } else { "output" };
                let (name, response) = (wire_name(&result.tool), json!({key: result.content}));
                json!({"functionResponse": {"id": result.id, "name": name, "response": response}})
            });
            ("user", parts.collect())
        }
    });
    let contents = std::iter::once(("user", prompt.collect())).chain(turns);
    contents
        .map(|(role, parts)| json!({"role": role, "parts": parts}))
        .collect()
}

/// The format wants a type for an image that we never fetch, so its name has to tell.
fn media_type_of(url: &str) -> String {
    let path = url.split(['?', '#']).next().unwrap_or(url);
    let extension = path.rsplit('.').next().unwrap_or(path).to_ascii_lowercase();
    match extension.as_str() {
        "png" | "gif" | "webp" | "heic" | "heif" => format!("image/{extension}"),
        _ => "image/jpeg".to_owned(),
    }
}

fn assistant(reply: &ModelReply) -> Value {
    if let Some(parts) = Wire::Gemini.kept_parts(reply) {
        return json!(parts);
    }
    let said = (!reply.text.is_empty()).then(|| json!({"text": reply.text}));
    let calls = reply.tool_calls.iter().map(|requested| {
        let name = wire_name(&requested.call.tool);
        json!({"functionCall": {"id": requested.id, "name": name, "args": requested.call.args}})
    });
    said.into_iter().chain(calls).collect()
}

pub(super) fn read(event: &Value, draft: &mut Draft) {
    let candidate = &event["candidates"][0];
    for part in items(&candidate["content"]["parts"]) {
        if part["thought"] != true {
            draft.text.push_str(text(&part["text"]));
        }
        if let Some(call) = part.get("functionCall") {
            draft.calls.push(DraftCall {
                id: non_empty(&call["id"]).map(str::to_owned),
                name: text(&call["name"]).to_owned(),
                arguments: call["args"].to_string(),
                ..DraftCall::default()
            });
        }
        let is_signed = part.get("thoughtSignature").is_some();
        draft.has_reasoning |= is_signed;
        if is_signed || part["text"] != "" {
            draft.keep(part);
        }
    }
    if let Some(reason) = non_empty(&event["promptFeedback"]["blockReason"]) {
        draft.stop = Some(Stop::Refused(reason.to_owned()));
    } else if let Some(reason) = non_empty(&candidate["finishReason"]) {
        draft.stop = Some(match reason {
            "STOP" => Stop::Finished,
            "MAX_TOKENS" => Stop::CutOff(reason.to_owned()),
            "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER" => {
                Stop::Failed(reason.to_owned())
            }
            _ => Stop::Refused(reason.to_owned()),
        });
    }

    let usage = &event["usageMetadata"];
    if let Some(input) = usage["promptTokenCount"].as_u64() {
        draft.tokens = Some(Tokens {
            input,
            cached_input: count(&usage["cachedContentTokenCount"]),
            output: count(&usage["candidatesTokenCount"])
                .saturating_add(count(&usage["thoughtsTokenCount"])),
        });
    }
}
