//! The arguments of a builtin, once the catalogue has judged their shapes.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use holdpoint_language::expr::BYTES_KEY;
use holdpoint_protocol::call::ToolCall;
use holdpoint_protocol::canonical;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub(super) struct Args<'a>(&'a Map<String, Value>);

impl<'a> Args<'a> {
    pub(super) fn of(call: &'a ToolCall) -> Self {
        Self(&call.args)
    }

    /// Null when absent.
    pub(super) fn get(self, name: &str) -> &'a Value {
        self.0.get(name).unwrap_or(&Value::Null)
    }

    /// The argument, unless it is absent or null.
    pub(super) fn given(self, name: &str) -> Option<&'a Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub(super) fn text(self, name: &str) -> Option<&'a str> {
        self.get(name).as_str()
    }

    /// Text that the catalogue requires.
    pub(super) fn required(self, name: &str) -> &'a str {
        self.text(name).unwrap_or_default()
    }

    pub(super) fn flag(self, name: &str) -> Option<bool> {
        self.get(name).as_bool()
    }

    /// A list of texts, or one text as a list.
    pub(super) fn texts(self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let items = match self.get(name) {
            Value::Array(items) => items.as_slice(),
            single => std::slice::from_ref(single),
        };
        items.iter().filter_map(Value::as_str)
    }
}

/// Text as it is; any other value as compact JSON with sorted keys.
pub(super) fn plain_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(canonical::to_string(other)),
    }
}

pub(super) fn bytes_value(bytes: &[u8]) -> Value {
    json!({BYTES_KEY: BASE64_STANDARD.encode(bytes)})
}

/// The bytes that a `content` argument stands for.
pub(super) fn content_bytes(content: &Value) -> Result<Cow<'_, [u8]>, String> {
    match (content, content.get(BYTES_KEY)) {
        (Value::Null, _) => Err("`content` is null; did the task that makes it run?".into()),
        (Value::String(text), _) => Ok(Cow::Borrowed(text.as_bytes())),
        (_, Some(encoded)) => (encoded.as_str())
            .and_then(|encoded| BASE64_STANDARD.decode(encoded).ok())
            .map(Cow::Owned)
            .ok_or_else(|| format!("`content.{BYTES_KEY}` is not base64")),
        (other, None) => Ok(Cow::Owned(canonical::to_string(other).into_bytes())),
    }
}
