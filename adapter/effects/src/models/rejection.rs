//! Reads what a provider said when it failed, and judges whether waiting could mend it.

use holdpoint_protocol::Failure;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::provider_failure;
use super::providers::Endpoint;
use crate::value::parse_message;
use crate::{excerpt, http};

/// Kinds of error that last, whatever their status. An empty account shares a rate limit's.
const LASTING: [&str; 4] = [
    "insufficient_quota",
    "exceeded_current_quota_error",
    "content_filter",
    "validation",
];

/// The failure for a response whose status is an error.
pub(super) fn of_response(
    endpoint: &Endpoint,
    status: StatusCode,
    headers: &HeaderMap,
    body: &str,
) -> Failure {
    let body = parse_message(body).unwrap_or_else(|_| Value::from(body));
    // Gemini wraps the error of a stream in a list.
    let body = body.get(0).unwrap_or(&body);
    let status = status.as_u16();
    let is_vetoed = headers
        .get("x-should-retry")
        .is_some_and(|value| value == "false");
    let failure = describe(endpoint, &format!("answered HTTP {status}"), body)
        .with_detail("status_code", status)
        .transient(may_pass(status.into()) && !is_lasting(body) && !is_vetoed);
    http::with_wait(failure, http::retry_after(headers).or(retry_delay(body)))
}

/// The failure that an event of a reply reports, if any.
pub(super) fn in_event(endpoint: &Endpoint, event: &Value) -> Option<Failure> {
    let mut places = [event, &event["choices"][0]].into_iter();
    let body = places.find(|place| !place["error"].is_null())?;
    let error = &body["error"];
    let status = error["code"].as_u64();
    let is_passing = status.map_or(error["type"] != "invalid_request_error", may_pass);
    let failure = describe(endpoint, "failed while answering", body);
    let failure = failure.transient(is_passing && !is_lasting(body));
    Some(http::with_wait(failure, retry_delay(body)))
}

fn describe(endpoint: &Endpoint, what: &str, body: &Value) -> Failure {
    let mut said = message(body);
    // OpenRouter's own message may say no more than that the provider behind it failed.
    if let Some(raw) = body["error"]["metadata"].get("raw") {
        let parsed = raw.as_str().and_then(|raw| parse_message(raw).ok());
        said = format!("{said}: {}", message(parsed.as_ref().unwrap_or(raw)));
    }
    let (id, said) = (endpoint.provider.id, endpoint.without_key(&said));
    provider_failure(format!("{id} {what}: {}", excerpt::head(&said))).with_detail("provider", id)
}

fn message(body: &Value) -> String {
    let places = [
        &body["error"]["message"],
        &body["error"],
        &body["message"],
        &body["detail"],
        &body["title"],
        body,
    ];
    let said = places.into_iter().find_map(Value::as_str);
    said.map_or_else(|| body.to_string(), str::to_owned)
}

pub(super) fn may_pass(status: u64) -> bool {
    matches!(status, 408 | 409 | 429 | 500 | 502..600)
}

fn is_lasting(body: &Value) -> bool {
    let error = &body["error"];
    let kinds = [&error["code"], &error["type"], &body["error_type"]];
    let mut kinds = kinds.into_iter().filter_map(Value::as_str);
    kinds.any(|kind| LASTING.contains(&kind))
}

/// The wait that Gemini asks for, in seconds.
fn retry_delay(body: &Value) -> Option<f64> {
    let details = body["error"]["details"].as_array()?;
    let mut delays = details.iter().map(|detail| &detail["retryDelay"]);
    delays.find_map(|delay| delay.as_str()?.strip_suffix('s')?.parse().ok())
}
