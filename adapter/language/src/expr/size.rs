//! The limit on what expressions may build.
//!
//! A value can be repeated thousands of times in one template or list, so the limit is kept while
//! that is built, and not after.

use std::borrow::Cow;

use holdpoint_protocol::{Category, Failure};
use serde_json::Value;

/// The most that a call, a fallback or an output may come to: the largest file, and room around it.
const MAX_RENDERED_MIB: usize = 80;

/// Refuses something rendered that comes to this many bytes, if that is too many.
pub fn check_size(bytes: usize) -> Result<(), Failure> {
    if bytes <= MAX_RENDERED_MIB << 20 {
        return Ok(());
    }
    let message = format!("its expressions come to more than the limit of {MAX_RENDERED_MIB} MiB");
    Err(Failure::new(
        "NIKA-IMPL-001",
        Category::ValidationError,
        message,
    ))
}

/// About as many bytes as the value's JSON has.
pub fn bytes_in(value: &Value) -> usize {
    let inside = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(bytes_in).sum(),
        Value::Object(map) => map.iter().map(|(key, it)| key.len() + bytes_in(it)).sum(),
        _ => 0,
    };
    inside + 4
}

/// The bytes that one list or map has taken in so far.
#[derive(Default)]
pub(super) struct Tally(usize);

impl Tally {
    /// Copies `value`, if there is room for it.
    pub(super) fn take(&mut self, value: Cow<'_, Value>) -> Result<Value, Failure> {
        self.0 += bytes_in(&value);
        check_size(self.0).map(|()| value.into_owned())
    }
}
