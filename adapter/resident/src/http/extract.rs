//! Reads the parts of a request within limits, and refuses in the API's own form.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use holdpoint_protocol::json::parse_exact;
use holdpoint_protocol::resident::Problem;
use holdpoint_protocol::storable;
use serde::de::DeserializeOwned;

use super::{ApiError, Result};
use crate::shared::Shared;

const MAX_BODY_BYTES: usize = 1 << 20;
/// Well within the parser's own limit, since what is accepted is read again inside other records.
const MAX_DEPTH: usize = 64;
/// The lengths at which the start of a job's id stands for all of it.
const JOB_PREFIX: std::ops::Range<usize> = 6..32;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// The one parameter in a route's path.
pub(super) struct Id(pub(super) String);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match Path::from_request_parts(parts, state).await {
            Ok(Path(id)) => Ok(Self(id)),
            Err(rejection) => Err(ApiError::malformed(rejection.body_text())),
        }
    }
}

/// The job that a route's path names, by its id or by a unique prefix of that.
pub(super) struct JobId(pub(super) String);

impl FromRequestParts<Arc<Shared>> for JobId {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self> {
        let Id(id) = Id::from_request_parts(parts, shared).await?;
        if !JOB_PREFIX.contains(&id.len()) {
            return Ok(Self(id));
        }
        let whole = shared.ledger.run(move |it| it.complete_id(&id)).await?;
        whole.map(Self).ok_or_else(ApiError::no_job)
    }
}

pub(super) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>> {
    let mut values = headers.get_all(name).iter();
    match (values.next().map(|value| value.to_str()), values.next()) {
        (None, _) => Ok(None),
        (Some(Ok(text)), None) => Ok(Some(text)),
        _ => Err(ApiError::malformed(format!("send `{name}` once, in ASCII"))),
    }
}

pub(super) async fn bytes(body: Body) -> Result<Bytes> {
    let too_large = || {
        let message = "a request's body is at most 1 MiB";
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let read = axum::body::to_bytes(body, MAX_BODY_BYTES);
    let Ok(read) = tokio::time::timeout(BODY_TIMEOUT, read).await else {
        let message = "the request's body did not arrive within 10 seconds";
        return Err(ApiError::new(
            StatusCode::REQUEST_TIMEOUT,
            "body_timeout",
            message,
        ));
    };
    // The only other cause is a lost connection, on which nobody reads the reply.
    read.map_err(|_| too_large())
}

/// Reads a JSON object whatever its `Content-Type`, so that a plain `curl -d` works.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let malformed = |error: &dyn Display| ApiError::malformed(format!("in the body: {error}"));
    let text = str::from_utf8(bytes).map_err(|error| malformed(&error))?;
    let value = parse_exact(text.trim_start_matches('\u{feff}')).map_err(|error| {
        if error.is_data() {
            Problem::new("inexact_value", format!("in the body: {error}")).into()
        } else {
            malformed(&error)
        }
    })?;
    if !value.is_object() || storable::check(&value, MAX_DEPTH).is_err() {
        let message = format!("the body must be a JSON object, at most {MAX_DEPTH} levels deep");
        return Err(ApiError::malformed(message));
    }
    serde_json::from_value(value).map_err(|error| malformed(&error))
}

pub(super) async fn json<T: DeserializeOwned>(body: Body) -> Result<T> {
    parse(&bytes(body).await?)
}
