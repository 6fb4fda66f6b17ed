//! What the expression language does with values: comparing them, naming them, and writing them.

use std::borrow::Cow;
use std::cmp::Ordering;

use holdpoint_protocol::{Category, Failure, canonical};
use serde_json::{Number, Value};

use super::Relation;

/// The key under which a value of opaque bytes holds them, in base64.
pub const BYTES_KEY: &str = "bytes_base64";

/// Whether `value` is opaque bytes: an object with [`BYTES_KEY`], and at most a length beside it.
pub fn is_bytes(value: &Value) -> bool {
    value.as_object().is_some_and(|object| {
        object.len() <= 2 && object.get(BYTES_KEY).is_some_and(Value::is_string)
    })
}

/// A value as it appears inside a string: text as it is, and anything else as sorted, compact JSON.
pub fn to_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(canonical::to_string(other)),
    }
}

/// A value's kind as a sentence would name it. It never shows the value, which may be secret.
pub fn describe(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}

impl Relation {
    /// Whether `left` stands in this relation to `right`. Nothing is coerced.
    pub fn holds(self, left: &Value, right: &Value) -> Result<bool, Failure> {
        let comparable = left.is_null() || right.is_null() || describe(left) == describe(right);
        let verdict = match (self, right) {
            (Self::Equal, _) => comparable.then(|| equal(left, right)),
            (Self::NotEqual, _) => comparable.then(|| !equal(left, right)),
            (Self::Less, _) => order(left, right).map(Ordering::is_lt),
            (Self::LessOrEqual, _) => order(left, right).map(Ordering::is_le),
            (Self::Greater, _) => order(left, right).map(Ordering::is_gt),
            (Self::GreaterOrEqual, _) => order(left, right).map(Ordering::is_ge),
            (Self::In, Value::Array(items)) => Some(items.iter().any(|item| equal(left, item))),
            (Self::In, Value::Object(object)) => left.as_str().map(|key| object.contains_key(key)),
            (Self::In, _) => None,
        };
        verdict.ok_or_else(|| {
            let (operator, left, right) = (self.as_str(), describe(left), describe(right));
            mistyped(format!("`{operator}` cannot compare {left} with {right}"))
        })
    }
}

/// Equality in which `1` and `1.0` are the same number.
fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => compare_numbers(left, right).is_eq(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| equal(a, b))
        }
        (Value::Object(left), Value::Object(right)) => {
            let agrees = |(key, a)| right.get::<String>(key).is_some_and(|b| equal(a, b));
            left.len() == right.len() && left.iter().all(agrees)
        }
        _ => left == right,
    }
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => Some(compare_numbers(left, right)),
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        _ => None,
    }
}

/// Exact for two integers, however large.
pub(crate) fn compare_numbers(left: &Number, right: &Number) -> Ordering {
    match (left.as_i128(), right.as_i128()) {
        (Some(left), Some(right)) => left.cmp(&right),
        // A JSON number is never NaN.
        _ => left
            .as_f64()
            .partial_cmp(&right.as_f64())
            .unwrap_or(Ordering::Equal),
    }
}

pub(super) fn mistyped(message: String) -> Failure {
    Failure::new("NIKA-VAR-006", Category::VariableError, message)
}
