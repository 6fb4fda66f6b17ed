//! Requests to one resident, and the reading of its answers.

use std::sync::Arc;
use std::time::Duration;

use holdpoint_protocol::resident::{ErrorBody, Health, MACHINE_PROTOCOL_VERSION, Writer};
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Several of the event stream's heartbeats.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(45);
const MAX_BODY_BYTES: usize = 1 << 30;

#[derive(Clone)]
pub(crate) struct Connection {
    http: reqwest::Client,
    url: Url,
    token: Arc<str>,
}

impl Connection {
    pub(crate) fn new(url: Url) -> Result<Self, Error> {
        // This fails only if a provider is installed already.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT);
        if url.scheme() == "http" {
            // Loading the system's certificates would take longer than the request.
            http = http.tls_certs_only([]);
        }
        Ok(Self {
            http: http.build()?,
            url,
            token: Arc::default(),
        })
    }

    pub(crate) fn with_token(mut self, token: String) -> Self {
        self.token = token.into();
        self
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    /// Reads `/health`, with no token, and refuses another generation whatever else it says.
    pub(crate) async fn handshake(&self) -> Result<Health, Error> {
        let health: Value = fetch(self.http.get(self.url_of(&["health"]))).await?;
        let engine = health["engineVersion"].as_str();
        let engine = engine.unwrap_or(Writer::UNRECORDED).to_owned();
        match health["machineProtocolVersion"].as_u64() {
            Some(MACHINE_PROTOCOL_VERSION) => Ok(Health {
                engine_version: engine,
                machine_protocol_version: MACHINE_PROTOCOL_VERSION,
            }),
            Some(protocol) => Err(Error::OtherGeneration { engine, protocol }),
            None => Err(Error::Unexpected("/health names no protocol".to_owned())),
        }
    }

    /// A request to the route under `/v1` that has these segments.
    pub(crate) fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let url = self.url_of(&[&["v1"], segments].concat());
        self.http.request(method, url).bearer_auth(&self.token)
    }

    pub(crate) fn get(&self, segments: &[&str]) -> RequestBuilder {
        self.request(Method::GET, segments)
    }

    pub(crate) fn post(&self, segments: &[&str]) -> RequestBuilder {
        self.request(Method::POST, segments)
    }

    fn url_of(&self, segments: &[&str]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

/// Sends a request and reads its JSON answer.
pub(crate) async fn fetch<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Error> {
    json(send(request).await?).await
}

/// Sends a request, and turns a refusal into an error.
pub(crate) async fn send(request: RequestBuilder) -> Result<Response, Error> {
    let response = request.send().await?;
    if response.status().is_success() {
        return Ok(response);
    }
    let body: ErrorBody = json(response).await?;
    Err(Error::Refused(body.error))
}

async fn json<T: DeserializeOwned>(mut response: Response) -> Result<T, Error> {
    let status = response.status();
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(Error::Unexpected("a body of over 1 GiB".to_owned()));
        }
        body.extend_from_slice(&chunk);
    }
    serde_json::from_slice(&body).map_err(|error| Error::Unexpected(format!("{status}, {error}")))
}
