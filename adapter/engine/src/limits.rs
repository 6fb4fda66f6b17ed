//! The limits that a run puts on its values.

use holdpoint_language::expr::Size;
use holdpoint_protocol::{Category, Failure, storable};
use serde_json::Value;

/// How deeply a value may nest. A journal wraps it a few levels more, and reads back 128.
const MAX_DEPTH: usize = 100;

/// Refuses what expressions have built, if it is too large or too deep. Each step can double what
/// it reads, so a short chain would otherwise use up any memory.
pub(crate) fn check_rendered(value: &Value) -> Result<(), Failure> {
    check_storable(value)?;
    Size::of(value).check_rendered()
}

/// Refuses a value that a journal could not read back.
pub fn check_storable(value: &Value) -> Result<(), Failure> {
    storable::check(value, MAX_DEPTH).map_err(|flaw| past_limit(format!("the value {flaw}")))
}

/// The failure of a step that went past one of this engine's limits.
pub(crate) fn past_limit(message: String) -> Failure {
    Failure::new("NIKA-IMPL-001", Category::ValidationError, message)
}
