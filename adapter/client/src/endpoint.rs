//! Where a resident is, and where its token is kept.

use std::fs;
use std::path::{Path, PathBuf};

use holdpoint_protocol::resident::{
    DEFAULT_ADDRESS, DEFAULT_STATE_ROOT, DEFAULT_TOKEN_FILE, URL_FILE,
};
use url::{Host, Url};

use crate::Error;

/// How to find a resident. The default finds the one that serves the current folder.
#[derive(Clone, Debug, Default)]
pub struct Endpoint {
    /// The resident's URL. By default, the one that it left in its state root.
    pub url: Option<String>,
    /// The resident's state root. By default, `.holdpoint`.
    pub state_root: Option<PathBuf>,
    /// The file that holds the token. By default the user's own, which goes only to loopback.
    pub token_file: Option<PathBuf>,
}

impl Endpoint {
    pub(crate) fn url(&self) -> Result<Url, Error> {
        if let Some(url) = &self.url {
            return parse(url);
        }
        let root = self.state_root.as_deref();
        let file = root.unwrap_or(Path::new(DEFAULT_STATE_ROOT)).join(URL_FILE);
        // Whatever has the default address may serve another project, with the same token.
        let text = fs::read_to_string(&file).map_err(|cause| {
            Error::Unreachable(format!("its URL is not in {}: {cause}", file.display()))
        })?;
        // The file may have come with a cloned project, and must not send a token elsewhere.
        let url = parse(text.trim())?;
        if is_loopback(&url) {
            return Ok(url);
        }
        Err(Error::Invalid(format!(
            "{} names {url}, which is not loopback: give that URL yourself if you trust it",
            file.display()
        )))
    }

    pub(crate) fn token(&self, url: &Url) -> Result<String, Error> {
        let path = match (&self.token_file, std::env::home_dir()) {
            (Some(path), _) => path.clone(),
            (None, Some(home)) if is_loopback(url) => home.join(DEFAULT_TOKEN_FILE),
            (None, _) => return Err(Error::Invalid(format!("name the token file for {url}"))),
        };
        match fs::read_to_string(&path) {
            Ok(text) => Ok(holdpoint_protocol::resident::token_in(&text).to_owned()),
            Err(cause) => Err(Error::Token { path, cause }),
        }
    }
}

fn parse(text: &str) -> Result<Url, Error> {
    let url = Url::parse(text).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| {
            Error::Invalid(format!(
                "`{text}` is not a URL such as http://{DEFAULT_ADDRESS}"
            ))
        })
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_token_goes_only_to_loopback() {
        let url = parse("https://resident.example").unwrap();
        let refusal = Endpoint::default().token(&url).unwrap_err();
        assert!(refusal.to_string().contains("name the token file"));
    }
}
