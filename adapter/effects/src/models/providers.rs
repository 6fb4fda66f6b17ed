//! Finds where a model is served and which key it takes, from the run's environment.

use holdpoint_language::catalogue;
use holdpoint_protocol::{Category, Failure};
use url::Url;

use super::provider_failure;
use super::wire::Wire;
use crate::Environment;

/// A provider that is reached over HTTP.
#[derive(Clone, Copy)]
pub(super) struct Provider {
    pub id: &'static str,
    pub wire: Wire,
    pub is_local: bool,
    base_url: &'static str,
    /// The usual variable for its key. A local server needs none.
    key_variable: Option<&'static str>,
}

impl Provider {
    /// Nothing for the mock, which answers within the process.
    fn served(entry: &catalogue::Provider) -> Option<Self> {
        let wire = match entry.wire {
            catalogue::Wire::OpenAi => Wire::OpenAi,
            catalogue::Wire::Anthropic => Wire::Anthropic,
            catalogue::Wire::Gemini => Wire::Gemini,
            catalogue::Wire::Mock => return None,
        };
        Some(Self {
            id: entry.id,
            wire,
            is_local: entry.local,
            base_url: entry.base_url,
            key_variable: entry.key_variable,
        })
    }

    /// The name of one of this provider's settings, such as `NIKA_OPENAI_BASE_URL`.
    pub(super) fn variable(&self, setting: &str) -> String {
        format!("NIKA_{}_{setting}", self.id.to_ascii_uppercase())
    }

    pub(super) fn setting<'a>(&self, env: &'a Environment, setting: &str) -> Option<&'a str> {
        non_blank(env, &self.variable(setting))
    }

    fn key<'a>(&self, env: &'a Environment) -> Option<&'a str> {
        self.setting(env, "API_KEY")
            .or_else(|| non_blank(env, self.key_variable?))
    }
}

pub(super) fn non_blank<'a>(env: &'a Environment, name: &str) -> Option<&'a str> {
    Some(env.get(name)?.trim()).filter(|value| !value.is_empty())
}

/// What a `provider/name` selects.
pub(super) enum Model<'a> {
    Mock { name: &'a str },
    Served { provider: Provider, name: &'a str },
}

impl<'a> Model<'a> {
    pub(super) fn parse(model: &'a str) -> Result<Self, Failure> {
        let (entry, name) = catalogue::split_model(model).ok_or_else(|| {
            let message =
                format!("`{model}` names no provider; write provider/name, such as mock/echo");
            Failure::new("NIKA-PROVIDER-001", Category::ValidationError, message)
        })?;
        Ok(
            Provider::served(entry).map_or(Self::Mock { name }, |provider| Self::Served {
                provider,
                name,
            }),
        )
    }
}

/// Where one model is reached. Not `Debug`, since it holds a key.
pub(super) struct Endpoint<'a> {
    pub provider: Provider,
    pub model: &'a str,
    pub url: Url,
    /// The URL is the provider's own, not a setting.
    pub is_official: bool,
    pub key: Option<&'a str>,
}

impl<'a> Endpoint<'a> {
    pub(super) fn new(
        env: &'a Environment,
        provider: Provider,
        model: &'a str,
    ) -> Result<Self, Failure> {
        let chosen = provider.setting(env, "BASE_URL");
        let key = provider.key(env);
        if let (None, None, Some(variable)) = (chosen, key, provider.key_variable) {
            let (id, scoped) = (provider.id, provider.variable("API_KEY"));
            return Err(provider_failure(format!(
                "{id} needs a key: set {variable} or {scoped}"
            )));
        }
        let official = || format!("{}/{}", provider.base_url, provider.wire.path(model));
        let url = Url::parse(&chosen.map_or_else(official, str::to_owned));
        let Some(url) = url
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
        else {
            let variable = provider.variable("BASE_URL");
            return Err(provider_failure(format!(
                "{variable} must be a complete http(s) URL"
            )));
        };
        Ok(Self {
            provider,
            model,
            url,
            is_official: chosen.is_none(),
            key,
        })
    }

    /// Servers quote the key that they reject, so all that they say passes through here.
    pub(super) fn without_key(&self, text: &str) -> String {
        self.key
            .map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"))
    }
}

/// Whether a cloud provider's key is set. Nothing is sent to learn it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProviderKey {
    pub provider: &'static str,
    /// The provider's usual variable, such as `OPENAI_API_KEY`.
    pub variable: &'static str,
    pub present: bool,
}

pub fn provider_keys(env: &Environment) -> Vec<ProviderKey> {
    let keys = catalogue::PROVIDERS
        .iter()
        .filter_map(Provider::served)
        .filter_map(|provider| {
            Some(ProviderKey {
                provider: provider.id,
                variable: provider.key_variable?,
                present: provider.key(env).is_some(),
            })
        });
    keys.collect()
}
