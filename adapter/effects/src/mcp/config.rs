//! Reads one server's entry in the project's `.mcp.json`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::settings::read_small_text;
use crate::value::explain;
use crate::{Environment, Setup};

pub(crate) const FILE: &str = ".mcp.json";

/// The servers by name. An entry is judged only when its server is used.
#[derive(Deserialize)]
pub(super) struct Config {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Value>,
}

/// An entry, with its variables expanded. Not `Debug`, since it holds tokens.
pub(super) struct Server {
    pub transport: Transport,
    /// What may be a token: each value from the environment, and a URL's query.
    sensitive: Vec<String>,
}

pub(super) enum Transport {
    Stdio {
        argv: Vec<String>,
        env: Environment,
        cwd: String,
    },
    Http {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: Environment,
    cwd: String,
    url: Option<String>,
    headers: BTreeMap<String, String>,
}

impl Config {
    pub(super) fn read(setup: &Setup) -> Result<Self, String> {
        let path = setup.root.join(FILE);
        let text = read_small_text(&path)
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        serde_json::from_str(&text)
            .map_err(|error| format!("{FILE} is not valid: {}", explain(&error, &text)))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.servers.keys().map(String::as_str)
    }

    pub(super) fn server(&self, name: &str, ambient: &Environment) -> Result<Server, String> {
        let entry = self
            .servers
            .get(name)
            .ok_or_else(|| format!("{FILE} does not list it"))?;
        let entry = Entry::deserialize(entry)
            .map_err(|error| format!("its entry in {FILE} is not valid: {error}"))?;
        let mut variables = Variables {
            ambient,
            used: Vec::new(),
        };
        let transport = match (entry.kind.as_deref(), entry.command, entry.url) {
            (None | Some("stdio"), Some(command), _) => {
                let argv = [command]
                    .into_iter()
                    .chain(entry.args)
                    .map(|word| variables.expand(&word));
                Transport::Stdio {
                    argv: argv.collect::<Result<_, _>>()?,
                    env: variables.expand_values(entry.env)?,
                    cwd: variables.expand(&entry.cwd)?,
                }
            }
            (None | Some("http" | "streamable-http"), _, Some(url)) => {
                let url = variables.expand(&url)?;
                variables
                    .used
                    .extend(url.split_once('?').map(|(_, query)| query.to_owned()));
                Transport::Http {
                    url,
                    headers: variables.expand_values(entry.headers)?,
                }
            }
            _ => {
                return Err(format!(
                    "its entry in {FILE} needs a `command`, or a `url` of type `http`"
                ));
            }
        };
        Ok(Server {
            transport,
            sensitive: variables.used,
        })
    }
}

impl Server {
    /// Hides the entry's tokens, which a server or an HTTP error may quote.
    pub(super) fn without_tokens(&self, text: &str) -> String {
        /// Shorter values, and paths, are settings.
        const MIN_TOKEN_BYTES: usize = 8;
        let tokens = self
            .sensitive
            .iter()
            .filter(|value| value.len() >= MIN_TOKEN_BYTES && !value.starts_with('/'));
        tokens.fold(text.to_owned(), |text, token| {
            text.replace(token, "[hidden]")
        })
    }
}

struct Variables<'a> {
    ambient: &'a Environment,
    used: Vec<String>,
}

impl Variables<'_> {
    /// Replaces each `${NAME}` and `${NAME:-default}`.
    fn expand(&mut self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((reference, after)) = rest.split_once('}')
        {
            let (name, default) = reference
                .split_once(":-")
                .map_or((reference, None), |(name, default)| (name, Some(default)));
            let value = self
                .ambient
                .get(name)
                .filter(|value| !value.is_empty() || default.is_none());
            self.used.extend(value.cloned());
            let value = value.map(String::as_str).or(default);
            expanded.extend([
                before,
                value.ok_or_else(|| format!("{FILE} uses {name}, which is not set"))?,
            ]);
            text = after;
        }
        Ok(expanded + text)
    }

    fn expand_values(&mut self, values: Environment) -> Result<Environment, String> {
        values
            .into_iter()
            .map(|(name, value)| Ok((name, self.expand(&value)?)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_once_and_have_defaults() {
        let ambient =
            Environment::from([("A".into(), "${B}".into()), ("EMPTY".into(), String::new())]);
        let expand = |text| {
            Variables {
                ambient: &ambient,
                used: Vec::new(),
            }
            .expand(text)
        };
        assert_eq!(
            expand("${A}/${B:-b}/${EMPTY:-e}/${EMPTY}/$A/${").unwrap(),
            "${B}/b/e//$A/${"
        );
        assert_eq!(
            expand("${B}").unwrap_err(),
            ".mcp.json uses B, which is not set"
        );
    }
}
