//! The user's settings, from `initializationOptions` or the `holdpoint` section.

use serde::Deserialize;
use serde_json::Value;

pub(super) const SECTION: &str = "holdpoint";

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
pub(super) struct Settings {
    lints: Lints,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct Lints {
    /// Rules, or whole families such as `native-first`.
    disabled: Vec<String>,
}

impl Settings {
    /// `None` if `value` sets nothing, as when a client answers for a section that it lacks.
    pub(super) fn read(value: &Value) -> Option<serde_json::Result<Self>> {
        let section = value.get(SECTION).unwrap_or(value);
        section.get("lints").map(|_| Self::deserialize(section))
    }

    pub(super) fn shows(&self, rule: &str) -> bool {
        let family = rule.split('/').next();
        !(self.lints.disabled.iter()).any(|off| off == rule || Some(off.as_str()) == family)
    }
}
