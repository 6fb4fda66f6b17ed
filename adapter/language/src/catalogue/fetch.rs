//! Which arguments of `nika:fetch` go together, and the shapes of its nested ones.

use serde_json::{Map, Value};

use super::arguments::Call;

const MAX_PARTS: usize = 64;
const MAX_PAGES: u64 = 25;
const MAX_STATUSES: usize = 16;

pub(super) fn combinations(call: &mut Call) {
    if call.has("traverse") {
        return traverse(call);
    }
    if let Some(mode) = call.word("mode", "markdown") {
        for option in ["jq", "selector"] {
            if call.has(option) && mode != option {
                call.refuse(Some(option), format!("`{option}` needs `mode: {option}`"));
            } else if mode == option && !call.has(option) {
                call.refuse(
                    Some("mode"),
                    format!("`mode: {option}` needs the argument `{option}`"),
                );
            }
        }
    }
    payload(call);
    if call
        .known("response")
        .is_some_and(|response| !is_response(call, response))
    {
        let message = format!(
            "`response` is `{{accept: […]}}`, with 1 to {MAX_STATUSES} different statuses from 200 to 599"
        );
        call.refuse(Some("response"), message);
    }
}

fn traverse(call: &mut Call) {
    let others = [
        "mode",
        "selector",
        "jq",
        "body",
        "form",
        "multipart",
        "headers",
        "response",
    ];
    call.exclude(&others, "`traverse`");
    if call
        .word("method", "GET")
        .is_some_and(|method| !method.eq_ignore_ascii_case("GET"))
    {
        call.refuse(Some("method"), "`traverse` only uses GET");
    }
    let Some(Value::Object(options)) = call.known("traverse") else {
        return;
    };
    let fits = |(name, value): (&String, &Value)| match name.as_str() {
        "max_pages" => {
            call.is_hole(value)
                || value
                    .as_u64()
                    .is_some_and(|pages| (1..=MAX_PAGES).contains(&pages))
        }
        "respect_robots" => call.is_hole(value) || value.is_boolean(),
        _ => false,
    };
    if !options.contains_key("max_pages") || !options.iter().all(fits) {
        let message = format!(
            "`traverse` takes `max_pages`, from 1 to {MAX_PAGES}, and optionally the bool `respect_robots`"
        );
        call.refuse(Some("traverse"), message);
    }
}

fn payload(call: &mut Call) {
    let Some(encoded) = ["form", "multipart"]
        .into_iter()
        .find(|name| call.has(name))
    else {
        return;
    };
    let others: &[_] = if encoded == "form" {
        &["body", "multipart"]
    } else {
        &["body"]
    };
    call.exclude(others, &format!("`{encoded}`"));
    let method = call.word("method", "GET").map(str::to_uppercase);
    if method.is_some_and(|method| !matches!(method.as_str(), "POST" | "PUT" | "PATCH")) {
        call.refuse(
            Some(encoded),
            format!("`{encoded}` needs `method: POST`, `PUT` or `PATCH`"),
        );
    }
    let headers = call.known("headers").and_then(Value::as_object);
    if headers
        .into_iter()
        .flat_map(Map::keys)
        .any(|name| name.eq_ignore_ascii_case("content-type"))
    {
        call.refuse(
            Some("headers"),
            format!("`{encoded}` sets the content type itself"),
        );
    }
    if let Some(Value::Object(fields)) = call.known("form")
        && !fields.values().all(is_scalar)
    {
        call.refuse(
            Some("form"),
            "each field of `form` is a string, a number or a bool",
        );
    }
    if let Some(Value::Array(parts)) = call.known("multipart") {
        if !(1..=MAX_PARTS).contains(&parts.len()) {
            call.refuse(
                Some("multipart"),
                format!("`multipart` has from 1 to {MAX_PARTS} parts"),
            );
        } else if !parts
            .iter()
            .all(|part| call.is_hole(part) || part.as_object().is_some_and(is_part))
        {
            let message = "a part is either `{name, value}` or `{name, path}` with an optional `filename` and `content_type`";
            call.refuse(Some("multipart"), message);
        }
    }
}

fn is_part(part: &Map<String, Value>) -> bool {
    let is_text = |key| part.get(key).is_some_and(Value::is_string);
    let file_keys = ["name", "path", "filename", "content_type"];
    is_text("name")
        && match part.get("value") {
            Some(value) => is_scalar(value) && part.len() == 2,
            None => {
                is_text("path")
                    && part
                        .iter()
                        .all(|(key, value)| file_keys.contains(&key.as_str()) && value.is_string())
            }
        }
}

fn is_response(call: &Call, response: &Value) -> bool {
    let accept = response
        .as_object()
        .filter(|response| response.len() == 1)
        .and_then(|response| response.get("accept"));
    let Some(Value::Array(statuses)) = accept else {
        return accept.is_some_and(|accept| call.is_hole(accept));
    };
    let fits = |(index, status): (usize, &Value)| {
        let in_range = status
            .as_u64()
            .is_some_and(|status| (200..600).contains(&status));
        call.is_hole(status) || (in_range && !statuses[..index].contains(status))
    };
    (1..=MAX_STATUSES).contains(&statuses.len()) && statuses.iter().enumerate().all(fits)
}

fn is_scalar(value: &Value) -> bool {
    value.is_string() || value.is_number() || value.is_boolean()
}
