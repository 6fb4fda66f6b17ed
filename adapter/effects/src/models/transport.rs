//! Carries one request to a provider, and reads its reply as it streams.

use std::time::Duration;

use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::{Stream, StreamExt, TryStreamExt};
use holdpoint_protocol::Failure;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Response, StatusCode};
use tokio::sync::Semaphore;

use super::providers::Endpoint;
use super::request::Request;
use super::wire::{Draft, Stop};
use super::{provider_failure, rejection};
use crate::value::{MAX_MESSAGE_VALUES, check_count, check_message, parse_lenient};
use crate::{Progress, Sink, excerpt};

/// The most bytes in a reply as it is sent, where each token takes a few hundred.
const MAX_REPLY_BYTES: usize = 128 << 20;
const MAX_TOOL_CALLS: usize = 1000;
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
        // NVIDIA says this of a request that it has only queued.
        if status == StatusCode::ACCEPTED {
            let message = format!("{} is too busy to start answering", endpoint.provider.id);
            return Err(provider_failure(message).transient(true));
        }
        if status.is_success() {
            return read_reply(endpoint, response, progress).await;
        }
        let headers = response.headers().clone();
        let body = read_all(endpoint, response).await.unwrap_or_default();
        let body = String::from_utf8_lossy(&body);
        let is_invalid = matches!(
            status,
            StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY
        );
        if !(is_invalid && request.concessions.grant(&body)) {
            return Err(rejection::of_response(endpoint, status, &headers, &body));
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
                data => read_json(endpoint, data, &mut draft, progress)?,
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
        let body = read_all(endpoint, response).await?;
        let body = str::from_utf8(&body).map_err(|_| garbled(endpoint))?;
        read_json(endpoint, body, &mut draft, progress)?;
        if draft.stop.is_none() && draft.is_empty() {
            return Err(garbled(endpoint));
        }
    }
    let mut values = 0;
    for call in &draft.calls {
        values += check_message(&call.arguments).map_err(|why| refused(endpoint, &why))?;
    }
    check_total(endpoint, values)?;
    draft.drop_thoughts();
    Ok(draft)
}

/// Reads one event of a stream, a whole reply, or a list of events.
fn read_json(
    endpoint: &Endpoint,
    json: &str,
    draft: &mut Draft,
    progress: &Sink,
) -> Result<(), Failure> {
    check_message(json).map_err(|why| refused(endpoint, &why))?;
    let value = parse_lenient(json).map_err(|_| garbled(endpoint))?;
    let known = draft.text.len();
    for event in value
        .as_array()
        .map_or(std::slice::from_ref(&value), Vec::as_slice)
    {
        if let Some(failure) = rejection::in_event(endpoint, event) {
            return Err(failure);
        }
        endpoint.provider.wire.read(event, draft);
        if draft.calls.len() > MAX_TOOL_CALLS {
            let message = format!("the model asked for more than {MAX_TOOL_CALLS} tools at once");
            return Err(provider_failure(message));
        }
    }
    check_total(endpoint, draft.kept_values)?;
    if draft.text.len() > known {
        progress.send(Progress::Tokens(draft.text[known..].to_owned()));
    }
    Ok(())
}

/// Events that are each within the limit must not add up to more.
fn check_total(endpoint: &Endpoint, values: usize) -> Result<(), Failure> {
    check_count(values, MAX_MESSAGE_VALUES).map_err(|why| refused(endpoint, &why))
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

fn refused(endpoint: &Endpoint, why: &str) -> Failure {
    provider_failure(format!(
        "the reply of {} is refused: {why}",
        endpoint.provider.id
    ))
}

fn silent(endpoint: &Endpoint) -> Failure {
    let (id, seconds) = (endpoint.provider.id, MAX_SILENCE.as_secs());
    provider_failure(format!("{id} sent nothing for {seconds} seconds")).transient(true)
}

fn garbled(endpoint: &Endpoint) -> Failure {
    let (id, variable) = (endpoint.provider.id, endpoint.provider.variable("BASE_URL"));
    provider_failure(format!(
        "{id} did not answer as a model does; if {variable} is set, it must be the complete endpoint"
    ))
}
