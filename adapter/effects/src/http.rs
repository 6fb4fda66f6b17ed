//! What the HTTP clients of the crate share: how they start, and how a server asks them to wait.

use std::time::Duration;

use holdpoint_protocol::Failure;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;
use reqwest::{Client, ClientBuilder, NoProxy, Proxy};

use crate::{Environment, excerpt};

const CONNECT_LIMIT: Duration = Duration::from_secs(30);

/// A builder with TLS set up, which follows no redirect and no proxy of the process's environment.
pub(crate) fn client_builder() -> ClientBuilder {
    // Fails only when the provider is installed already.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but is far quicker to build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder()
        .user_agent(concat!("holdpoint/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
}

/// A client for the services that the user set up, models and MCP servers, by way of the run's proxy.
pub(crate) fn service_client(env: &Environment) -> Result<Client, String> {
    let variable = |name: &str| {
        let value = env
            .get(name)
            .or_else(|| env.get(&name.to_ascii_uppercase()));
        value.filter(|value| !value.is_empty())
    };
    let mut builder = client_builder().connect_timeout(CONNECT_LIMIT);
    if let Some(url) = variable("https_proxy") {
        let proxy = Proxy::https(url).map_err(|_| "HTTPS_PROXY is not a URL")?;
        builder = builder.proxy(
            proxy.no_proxy(variable("no_proxy").and_then(|hosts| NoProxy::from_string(hosts))),
        );
    }
    builder.build().map_err(|error| excerpt::causes(&error))
}

/// The wait that a response's headers ask for, in seconds.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<f64> {
    let header = |name| headers.get(name)?.to_str().ok();
    let millis = header("retry-after-ms").and_then(|millis| millis.parse::<f64>().ok());
    millis.map(|millis| millis / 1000.0).or_else(|| {
        let value = header("retry-after")?;
        value.parse().ok().or_else(|| {
            let date = DateTimeParser::new().parse_timestamp(value).ok()?;
            Some(date.duration_since(Timestamp::now()).as_secs_f64())
        })
    })
}

/// Adds the detail that holds back a task's `retry:`.
pub(crate) fn with_wait(failure: Failure, seconds: Option<f64>) -> Failure {
    match seconds.filter(|seconds| seconds.is_finite()) {
        Some(seconds) => {
            let wait = Duration::try_from_secs_f64(seconds.ceil()).unwrap_or_default();
            failure.with_detail("retry_after_secs", wait.as_secs())
        }
        None => failure,
    }
}
