//! Carries one request to a provider, and reads its reply as it streams.

use std::time::Duration;

use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::{Stream, StreamExt, TryStreamExt};
use holdpoint_protocol::Failure;
use jiff::Timestamp;
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::provider_failure;
use super::providers::Endpoint;
use super::request::Request;
use super::wire::{Draft, Stop};
use crate::{Progress, Sink, excerpt};

/// The most bytes in a reply as it is sent, where each token takes a few hundred.
const MAX_REPLY_BYTES: usize = 128 << 20;
/// A model may think for long before its first byte, but not for longer than this.
const MAX_SILENCE: Duration = Duration::from_mins(10);

/// Keeps a wide fan-out within the process's open files.
static CONNECTIONS: Semaphore = Semaphore::const_new(256);

pub(super) async fn send(
    client: &Client,
    endpoint: &Endpoint<'_>,
    request: &mut Request<'_>,
    progress: &Sink,
) -> Result<Draft, Failure> {
    let _connection = CONNECTIONS.acquire().await;
    let wire = endpoint.provider.wire;
    loop {
        let post = wire.authorize(client.post(endpoint.url.clone()), endpoint.key);
        let sending = post.json(&wire.body(endpoint, request)).send();
        let response = (tokio::time::timeout(MAX_SILENCE, sending).await)
            .map_err(|_| silent(endpoint))?
            .map_err(|error| lost(endpoint, error))?;
        let status = response.status();
        if status.is_success() {
            return read_reply(endpoint, response, progress).await;
        }
        let wait = retry_after(response.headers());
        let body = read_all(endpoint, response).await.unwrap_or_default();
        let is_invalid = matches!(
            status,
            StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY
        );
        if !(is_invalid && request.concessions.grant(&String::from_utf8_lossy(&body))) {
            let body = serde_json::from_slice(&body)
                .unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
            return Err(rejection(endpoint, Some(status), &body, wait));
        }
    }
}

async fn read_reply(
    endpoint: &Endpoint<'_>,
    response: Response,
    progress: &Sink,
) -> Result<Draft, Failure> {
    let mut draft = Draft::default();
    let kind = response.headers().get(CONTENT_TYPE);
    if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        let mut events = std::pin::pin!(chunks(endpoint, response).eventsource());
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| match error {
                EventStreamError::Transport(failure) => failure,
                _ => garbled(endpoint),
            })?;
            match event.data.trim() {
                "" => {}
                "[DONE]" => {
                    draft.stop.get_or_insert(Stop::Finished);
                    break;
                }
                data => read_json(endpoint, data.as_bytes(), &mut draft, progress)?,
            }
        }
        if draft.stop.is_none() {
            let message = format!(
                "{} ended its reply before it was complete",
                endpoint.provider.id
            );
            return Err(provider_failure(message).transient(true));
        }
    } else {
        // Some servers answer whole, whatever was asked.
        read_json(
            endpoint,
            &read_all(endpoint, response).await?,
            &mut draft,
            progress,
        )?;
    }
    Ok(draft)
}

/// Reads one event of a stream, a whole reply, or a list of events.
fn read_json(
    endpoint: &Endpoint,
    json: &[u8],
    draft: &mut Draft,
    progress: &Sink,
) -> Result<(), Failure> {
    let value: Value = serde_json::from_slice(json).map_err(|_| garbled(endpoint))?;
    let known = draft.text.len();
    for event in value
        .as_array()
        .map_or(std::slice::from_ref(&value), Vec::as_slice)
    {
        if !event["error"].is_null() {
            return Err(rejection(endpoint, None, event, None));
        }
        endpoint.provider.wire.read(event, draft);
    }
    if draft.text.len() > known {
        progress.send(Progress::Tokens(draft.text[known..].to_owned()));
    }
    Ok(())
}

async fn read_all(endpoint: &Endpoint<'_>, response: Response) -> Result<Vec<u8>, Failure> {
    chunks(endpoint, response).try_concat().await
}

/// A response's body, within the limits on size and silence.
fn chunks<'a>(
    endpoint: &'a Endpoint,
    response: Response,
) -> impl Stream<Item = Result<Vec<u8>, Failure>> + 'a {
    futures_util::stream::try_unfold((response, 0), async move |(mut response, read)| {
        let chunk = (tokio::time::timeout(MAX_SILENCE, response.chunk()).await)
            .map_err(|_| silent(endpoint))?
            .map_err(|error| lost(endpoint, error))?;
        let Some(chunk) = chunk else { return Ok(None) };
        let read = read + chunk.len();
        if read > MAX_REPLY_BYTES {
            let (id, limit) = (endpoint.provider.id, MAX_REPLY_BYTES >> 20);
            return Err(provider_failure(format!("{id} sent more than {limit} MiB")));
        }
        Ok(Some((chunk.into(), (response, read))))
    })
}

/// An error that the provider sent: with a status, or else in the middle of a reply.
fn rejection(
    endpoint: &Endpoint,
    status: Option<StatusCode>,
    body: &Value,
    wait: Option<f64>,
) -> Failure {
    let body = body.get(0).unwrap_or(body);
    let error = &body["error"];
    let said = [
        &error["message"],
        error,
        &body["message"],
        &body["detail"],
        body,
    ];
    let said = said
        .into_iter()
        .find_map(Value::as_str)
        .map_or_else(|| body.to_string(), str::to_owned);
    let said = excerpt::head(&endpoint.without_key(&said));

    let id = endpoint.provider.id;
    let mut failure = match status {
        Some(status) => provider_failure(format!("{id} answered HTTP {}: {said}", status.as_u16()))
            .with_detail("status_code", status.as_u16()),
        None => provider_failure(format!("{id} failed while answering: {said}")),
    };
    let code = status
        .map(|status| status.as_u16().into())
        .or(error["code"].as_u64());
    // An empty account shares its status with a rate limit, but waiting does not mend it.
    let is_unpaid = error["code"] == "insufficient_quota" || error["type"] == "insufficient_quota";
    failure.transient = match code {
        Some(code) => matches!(code, 408 | 409 | 429 | 500 | 502..) && !is_unpaid,
        None => error["type"] != "invalid_request_error" && !is_unpaid,
    };
    if let Some(seconds) = wait
        .or_else(|| retry_delay(error))
        .filter(|seconds| seconds.is_finite())
    {
        failure = failure.with_detail("retry_after_secs", whole_seconds(seconds));
    }
    failure.with_detail("provider", id)
}

/// The wait that a response's headers ask for, in seconds.
fn retry_after(headers: &HeaderMap) -> Option<f64> {
    let header = |name| headers.get(name)?.to_str().ok();
    let millis = header("retry-after-ms").and_then(|millis| millis.parse::<f64>().ok());
    millis.map(|millis| millis / 1000.0).or_else(|| {
        let value = header(RETRY_AFTER.as_str())?;
        value.parse().ok().or_else(|| {
            let date = jiff::fmt::rfc2822::DateTimeParser::new()
                .parse_timestamp(value)
                .ok()?;
            Some(date.duration_since(Timestamp::now()).as_secs_f64())
        })
    })
}

/// The wait that Gemini asks for, in its error's body.
fn retry_delay(error: &Value) -> Option<f64> {
    let mut details = error["details"].as_array()?.iter();
    details.find_map(|detail| {
        detail["retryDelay"]
            .as_str()?
            .strip_suffix('s')?
            .parse()
            .ok()
    })
}

fn whole_seconds(seconds: f64) -> u64 {
    Duration::try_from_secs_f64(seconds.ceil()).map_or(0, |wait| wait.as_secs())
}

fn lost(endpoint: &Endpoint, error: reqwest::Error) -> Failure {
    let id = endpoint.provider.id;
    if error.is_builder() {
        return provider_failure(format!("the key for {id} has characters that no key has"));
    }
    let what = if error.is_connect() {
        "cannot reach"
    } else {
        "lost the connection to"
    };
    // The rest of a URL may hold a key.
    let origin = endpoint.url.origin().ascii_serialization();
    let cause = excerpt::causes(&error.without_url());
    provider_failure(format!("{what} {id} at {origin}: {cause}")).transient(true)
}

fn silent(endpoint: &Endpoint) -> Failure {
    let (id, seconds) = (endpoint.provider.id, MAX_SILENCE.as_secs());
    provider_failure(format!("{id} sent nothing for {seconds} seconds")).transient(true)
}

fn garbled(endpoint: &Endpoint) -> Failure {
    let (id, variable) = (endpoint.provider.id, endpoint.provider.variable("BASE_URL"));
    provider_failure(format!(
        "{id} did not answer in JSON; if {variable} is set, it must be the complete endpoint"
    ))
}
