//! The request that the arguments of `nika:fetch` describe.

use std::path::Path;

use holdpoint_language::expr::is_bytes;
use holdpoint_protocol::Failure;
use reqwest::Method;
use reqwest::header::{self, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::FAILED;

use crate::builtins::{Args, content_bytes, excerpt, failed, invalid, plain_text};
use crate::files::{Access, Files, check_size, with_files};
use crate::net::{Body, MAX_BODY_BYTES, Part, Request};
use crate::{Context, Setup};

const MAX_HEADERS: usize = 256;

pub(super) async fn request(
    args: Args<'_>,
    url: Url,
    setup: &Setup,
    context: &Context,
) -> Result<Request, Failure> {
    let method = args.text("method").unwrap_or("GET").to_ascii_uppercase();
    let method =
        Method::from_bytes(method.as_bytes()).map_err(|e| invalid(FAILED, e.to_string()))?;
    let mut headers = headers(args.get("headers"))?;
    let mut sent_as = |content_type| {
        headers
            .entry(CONTENT_TYPE)
            .or_insert(HeaderValue::from_static(content_type));
    };
    let body = if let Some(body) = args.given("body") {
        match body {
            Value::String(_) => {}
            _ if is_bytes(body) => sent_as("application/octet-stream"),
            _ => sent_as("application/json"),
        }
        let bytes = content_bytes(body).map_err(|why| invalid(FAILED, why))?;
        check_size(bytes.len(), MAX_BODY_BYTES)
            .map_err(|error| invalid(FAILED, format!("cannot send `body`: {error}")))?;
        Body::Bytes(bytes.into_owned().into())
    } else if let Some(fields) = args.get("form").as_object() {
        sent_as("application/x-www-form-urlencoded");
        let fields = fields.iter().map(|(name, value)| (name, plain_text(value)));
        let mut form = form_urlencoded::Serializer::new(String::new());
        Body::Bytes(form.extend_pairs(fields).finish().into())
    } else if let Some(parts) = args.get("multipart").as_array().cloned() {
        let parts = with_files(setup, &context.permits, move |files| {
            multipart(&parts, files)
        });
        Body::Multipart(parts.await?)
    } else {
        Body::None
    };
    Ok(Request {
        method,
        url,
        headers,
        body,
    })
}

/// Errors name a header but never show its value, which may be a credential.
fn headers(given: &Value) -> Result<HeaderMap, Failure> {
    let mut headers = HeaderMap::new();
    for (name, value) in given.as_object().into_iter().flatten() {
        let refuse = |why| invalid(FAILED, format!("the header `{}` {why}", excerpt(name)));
        let name = HeaderName::try_from(name).map_err(|_| refuse("has no valid name"))?;
        // Another `host` would reach a site that the permits do not name.
        if [
            header::HOST,
            header::CONTENT_LENGTH,
            header::TRANSFER_ENCODING,
        ]
        .contains(&name)
        {
            return Err(refuse("is set by the request itself"));
        }
        if headers.len() == MAX_HEADERS {
            return Err(refuse("is one more than a request may have"));
        }
        if matches!(value, Value::Null | Value::Array(_) | Value::Object(_)) {
            return Err(refuse("must be text"));
        }
        let value = HeaderValue::from_str(plain_text(value).trim())
            .map_err(|_| refuse("holds a line break or another control character"))?;
        headers.append(name, value);
    }
    Ok(headers)
}

fn multipart(parts: &[Value], files: &Files) -> Result<Vec<Part>, Failure> {
    let mut total = 0;
    let part = |part: &Value| {
        let text = |key: &str| part[key].as_str();
        let name = text("name").unwrap_or_default();
        let cannot = |error| failed(FAILED, format!("cannot send the part `{name}`: {error}"));
        let path = text("path");
        let bytes = match path {
            Some(path) => files
                .permit(Access::Read, path)?
                .read(MAX_BODY_BYTES)
                .map_err(cannot)?,
            None => plain_text(&part["value"]).into_owned().into_bytes(),
        };
        total += bytes.len();
        check_size(total, MAX_BODY_BYTES).map_err(cannot)?;
        let own_name = path.and_then(|path| Path::new(path).file_name()?.to_str());
        let content_type = text("content_type").or(path.map(|_| "application/octet-stream"));
        Ok(Part {
            name: name.to_owned(),
            bytes: bytes.into(),
            filename: text("filename").or(own_name).map(str::to_owned),
            content_type: content_type.map(str::to_owned),
        })
    };
    parts.iter().map(part).collect()
}
