//! The limits that a run puts on its values.

use holdpoint_protocol::{Category, Failure};
use serde_json::Value;

/// How deeply a value may nest. A journal wraps it a few levels more, and reads back 128.
const MAX_DEPTH: usize = 100;

/// The most that a call, a fallback or an output may come to: the largest file, and room around it.
const MAX_RENDERED_MIB: usize = 80;

/// Refuses what expressions have built, if it is too large or too deep. Each step can double what
/// it reads, so a short chain would otherwise use up any memory.
pub(crate) fn check_rendered(value: &Value) -> Result<(), Failure> {
    check_depth(value)?;
    check_size(value)
}

pub(crate) fn check_size(value: &Value) -> Result<(), Failure> {
    if bytes_in(value) <= MAX_RENDERED_MIB << 20 {
        return Ok(());
    }
    Err(past_limit(format!(
        "its expressions come to more than the limit of {MAX_RENDERED_MIB} MiB"
    )))
}

/// About as many bytes as the value's JSON has.
pub(crate) fn bytes_in(value: &Value) -> usize {
    let inside = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(bytes_in).sum(),
        Value::Object(map) => map.iter().map(|(key, it)| key.len() + bytes_in(it)).sum(),
        _ => 0,
    };
    inside + 4
}

/// Refuses a value that a journal could not read back.
pub fn check_depth(value: &Value) -> Result<(), Failure> {
    if nests_within(value, MAX_DEPTH) {
        return Ok(());
    }
    Err(past_limit(format!(
        "the value nests deeper than the limit of {MAX_DEPTH} levels"
    )))
}

/// The failure of a step that went past one of this engine's limits.
pub(crate) fn past_limit(message: String) -> Failure {
    Failure::new("NIKA-IMPL-001", Category::ValidationError, message)
}

fn nests_within(value: &Value, levels: usize) -> bool {
    let fits = |inner| nests_within(inner, levels - 1);
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(fits),
        Value::Object(map) => levels > 0 && map.values().all(fits),
        _ => true,
    }
}
