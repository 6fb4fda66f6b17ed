//! Starts every HTTP client of the crate alike.

/// A builder with TLS set up, which follows no redirect and no proxy of the process's environment.
pub(crate) fn client_builder() -> reqwest::ClientBuilder {
    // Fails only when the provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("holdpoint/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
}
