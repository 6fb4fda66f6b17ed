//! The user's settings: the editor's `holdpoint` section, or else `initializationOptions`.

use lsp_types::{ConfigurationItem, MessageType};
use serde::Deserialize;
use serde_json::Value;

use super::Server;

const SECTION: &str = "holdpoint";

#[derive(Debug, Default)]
pub(super) struct Settings {
    options: Lints,
    section: Option<Lints>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct Lints {
    /// Rules, or whole families such as `native-first`.
    disabled: Vec<String>,
}

impl Settings {
    pub(super) fn shows(&self, rule: &str) -> bool {
        let family = rule.split('/').next();
        !(self.lints().disabled.iter()).any(|off| off == rule || Some(off.as_str()) == family)
    }

    fn lints(&self) -> &Lints {
        self.section.as_ref().unwrap_or(&self.options)
    }
}

impl Server {
    pub(super) fn take_options(&self, options: &Value) {
        self.configure(options, |settings, lints| {
            settings.options = lints.unwrap_or_default();
        });
    }

    /// Asks for the section once the session has begun.
    pub(super) async fn fetch_first_settings(self) {
        // An answer that sets nothing must not undo what the client has sent in the meantime.
        let section = self.fetch_section().await;
        if let Some(section) = section.filter(|it| lints_in(it).is_some()) {
            self.take_section(&section);
        }
    }

    /// A client that can be asked for its settings may say only that they have changed.
    pub(super) fn change_settings(&self, sent: &Value) {
        if lints_in(sent).is_some() || !self.abilities().configuration {
            return self.take_section(sent);
        }
        let server = self.clone();
        tokio::spawn(async move {
            if let Some(section) = server.fetch_section().await {
                server.take_section(&section);
            }
        });
    }

    async fn fetch_section(&self) -> Option<Value> {
        let section = ConfigurationItem {
            scope_uri: None,
            section: Some(SECTION.to_owned()),
        };
        self.client.configuration(vec![section]).await.ok()?.pop()
    }

    fn take_section(&self, section: &Value) {
        self.configure(section, |settings, lints| settings.section = lints);
    }

    /// Gives `store` the lints that `value` sets, if any, or tells the user why it cannot be read.
    fn configure(&self, value: &Value, store: impl FnOnce(&mut Settings, Option<Lints>)) {
        match lints_in(value).map(Lints::deserialize).transpose() {
            Ok(lints) => self.update(|session| {
                let before = session.settings.lints().clone();
                store(&mut session.settings, lints);
                if *session.settings.lints() != before {
                    session.documents.publish_all_again();
                }
            }),
            Err(error) => {
                let client = self.client.clone();
                let message = format!("`{SECTION}.lints` was ignored: {error}");
                tokio::spawn(
                    async move { client.show_message(MessageType::WARNING, message).await },
                );
            }
        }
    }
}

/// `value` may be the section, or hold it.
fn lints_in(value: &Value) -> Option<&Value> {
    let section = value.get(SECTION).unwrap_or(value);
    section.get("lints").filter(|lints| !lints.is_null())
}
