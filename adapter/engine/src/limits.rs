//! The limits that a run puts on its values.

use holdpoint_language::expr::{bytes_in, check_size};
use holdpoint_protocol::{Category, Failure};
use serde_json::Value;

/// How deeply a value may nest. A journal wraps it a few levels more, and reads back 128.
const MAX_DEPTH: usize = 100;

/// Refuses what expressions have built, if it is too large or too deep. Each step can double what
/// it reads, so a short chain would otherwise use up any memory.
pub(crate) fn check_rendered(value: &Value) -> Result<(), Failure> {
    check_depth(value)?;
    check_size(bytes_in(value))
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
