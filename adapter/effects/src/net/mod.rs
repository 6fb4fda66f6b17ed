//! The HTTP client that reaches only permitted hosts.
//!
//! Each URL, first or redirected to, is judged by its host's name, and each address that the name
//! resolves to is judged before it is dialled.

mod request;
mod resolve;

use std::error::Error as _;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use holdpoint_language::permits::{Permits, code_class};
use holdpoint_protocol::{Category, Failure};
use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Client, StatusCode};
use url::Url;

use crate::http;
pub(crate) use request::{Body, Part, Request};
use resolve::Guard;
pub use resolve::Resolver;

/// The largest body that is sent or, once decompressed, received.
pub(crate) const MAX_BODY_BYTES: usize = 32 << 20;
const MAX_REDIRECTS: usize = 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const SILENCE_TIMEOUT: Duration = Duration::from_mins(2);
const TOTAL_TIMEOUT: Duration = Duration::from_mins(10);

/// The connections of one run.
pub(crate) struct Http {
    resolver: Resolver,
    client: OnceLock<Result<Client, String>>,
}

/// On whose authority a request is made.
#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    pub permits: &'a Permits,
    /// Whether a URL may name code, such as a script.
    pub may_fetch_code: bool,
    /// The code of a failure that is not a refusal.
    pub code: &'static str,
}

/// A final response, whatever its status.
pub(crate) struct Response {
    pub url: Url,
    pub status: StatusCode,
    /// In lower case; empty when the server named none.
    pub content_type: String,
    pub body: Vec<u8>,
    /// The seconds for which the server asks to be left alone.
    retry_after: Option<f64>,
}

impl Http {
    pub(crate) fn new(resolver: Resolver) -> Self {
        Self {
            resolver,
            client: OnceLock::new(),
        }
    }

    pub(crate) fn resolver(&self) -> &Resolver {
        &self.resolver
    }

    /// Sends `request` and follows its redirects. A failure names a host but never a whole URL,
    /// whose path or query may be a credential.
    pub(crate) async fn send(
        &self,
        caller: Caller<'_>,
        mut request: Request,
    ) -> Result<Response, Failure> {
        let has_effect = !request.method.is_safe();
        for hop in 0..=MAX_REDIRECTS {
            // Once a server has answered with a redirect, it may have acted.
            let settle = |failure: Failure| {
                let uncertain = has_effect && (failure.uncertain || hop > 0);
                failure.uncertain(uncertain)
            };
            let response = self.exchange(caller, &request).await.map_err(settle)?;
            match redirect_target(&response) {
                Some(target) => request.redirect(response.status(), target),
                None => return receive(caller, response).await.map_err(settle),
            }
        }
        let failure = caller.failure(format!("there were more than {MAX_REDIRECTS} redirects"));
        Err(failure.uncertain(has_effect))
    }

    async fn exchange(
        &self,
        caller: Caller<'_>,
        request: &Request,
    ) -> Result<reqwest::Response, Failure> {
        caller.permit(&request.url)?;
        let client = self.client.get_or_init(|| {
            http::client_builder()
                .dns_resolver(Arc::new(Guard(self.resolver.clone())))
                .connect_timeout(CONNECT_TIMEOUT)
                .read_timeout(SILENCE_TIMEOUT)
                .timeout(TOTAL_TIMEOUT)
                .build()
                .map_err(|error| root_cause(&error))
        });
        let client = client
            .as_ref()
            .map_err(|why| caller.failure(format!("HTTP cannot start: {why}")))?;
        let sent = async { request.build(client)?.send().await };
        sent.await
            .map_err(|error| caller.transport_failure(&request.url, error))
    }
}

fn redirect_target(response: &reqwest::Response) -> Option<Url> {
    if !matches!(response.status().as_u16(), 301..=303 | 307 | 308) {
        return None;
    }
    let location = response.headers().get(LOCATION)?.as_bytes();
    response.url().join(str::from_utf8(location).ok()?).ok()
}

async fn receive(caller: Caller<'_>, mut response: reqwest::Response) -> Result<Response, Failure> {
    let url = response.url().clone();
    let content_type = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let content_type = content_type.unwrap_or_default().to_ascii_lowercase();
    let mut body = Vec::new();
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(|e| caller.transport_failure(&url, e))?
    {
        if body.len() + chunk.len() > MAX_BODY_BYTES {
            let message = format!("the response is larger than {} MiB", MAX_BODY_BYTES >> 20);
            return Err(caller.failure(message).uncertain(true));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Response {
        url,
        status: response.status(),
        content_type,
        body,
        retry_after: http::retry_after(response.headers()),
    })
}

impl Caller<'_> {
    pub(crate) fn permit(self, url: &Url) -> Result<(), Failure> {
        self.permits.check_url(url)?;
        match code_class(url) {
            Some(class) if !self.may_fetch_code => Err(Failure::new(
                "NIKA-SEC-004",
                Category::SecurityError,
                format!(
                    "the URL names {class}, which runs when it is loaded; if it never is, give the \
                     task `lift: [{{law: data-as-code, because: …}}]`"
                ),
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn failure(self, message: impl Into<String>) -> Failure {
        Failure::new(self.code, Category::NetworkError, message)
    }

    /// The failure for an unwanted status. `answer` is what the server said, fit to be shown.
    pub(crate) fn status_failure(self, response: &Response, answer: &str) -> Failure {
        let (host, status) = (response.url.host_str().unwrap_or_default(), response.status);
        let colon = if answer.is_empty() { "" } else { ": " };
        let failure = self.failure(format!("`{host}` answered {status}{colon}{answer}"));
        http::with_wait(failure, response.retry_after)
            .transient(matches!(status.as_u16(), 408 | 429 | 500..))
            .with_detail("status_code", status.as_u16())
    }

    fn transport_failure(self, url: &Url, error: reqwest::Error) -> Failure {
        let error = error.without_url();
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        if let Some(refusal) = causes.find_map(|cause| cause.downcast_ref::<Failure>()) {
            return refusal.clone();
        }
        let host = url.host_str().unwrap_or_default();
        self.failure(format!(
            "the request to `{host}` failed: {}",
            root_cause(&error)
        ))
        .transient(!error.is_builder())
        .uncertain(!error.is_builder() && !error.is_connect())
    }
}

impl Response {
    /// Whether the body is HTML, or is not said to be anything else.
    pub(crate) fn is_page(&self) -> bool {
        self.content_type.is_empty() || self.content_type.contains("html")
    }

    /// Whether the request had its effect, or met a gateway that does not know if it did.
    pub(crate) fn may_have_acted(&self) -> bool {
        matches!(self.status.as_u16(), 200..=299 | 502 | 504)
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&cause| cause.source());
    causes.last().unwrap_or(error).to_string()
}
