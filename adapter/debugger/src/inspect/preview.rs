//! How much of a value is shown.

use holdpoint_protocol::preview::start_of;
use serde_json::Value;

/// A string up to this many bytes is shown whole. A longer one opens into pieces of this size.
pub(super) const LONG: usize = 2000;
const BRIEF: usize = 100;

/// The start of `value` as JSON, fit for a list.
pub(crate) fn brief(value: &Value) -> String {
    start_of(value, BRIEF)
}

/// Enough of `value`, as JSON, to read a prompt.
pub(crate) fn preview(value: &Value) -> String {
    start_of(value, LONG)
}

/// All of `value`, to copy or save: a string as it is, and anything else as indented JSON.
pub(crate) fn whole(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    }
}
