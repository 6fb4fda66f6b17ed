//! Canonical JSON: compact, with every object's keys sorted.
//!
//! This is not RFC 8785, which rounds integers above 2^53 and so would let two amounts hash alike.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

/// The canonical text of `value`.
pub fn to_string(value: &Value) -> String {
    serde_json::to_string(&Sorted(value)).unwrap_or_default()
}

/// A value or an object that serializes with its keys sorted, at every depth.
pub struct Sorted<'a, T>(pub &'a T);

impl Serialize for Sorted<'_, Value> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Sorted)),
            Value::Object(object) => Sorted(object).serialize(serializer),
            scalar => scalar.serialize(serializer),
        }
    }
}

impl Serialize for Sorted<'_, Map<String, Value>> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entries: Vec<_> = self.0.iter().map(|(k, v)| (k, Sorted(v))).collect();
        entries.sort_unstable_by_key(|(key, _)| *key);
        serializer.collect_map(entries)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sorts_keys_at_every_depth_and_keeps_large_integers() {
        let value = json!({"b": [{"y": 1, "x": 9_007_199_254_740_993_u64}], "a": null});
        assert_eq!(
            to_string(&value),
            r#"{"a":null,"b":[{"x":9007199254740993,"y":1}]}"#
        );
    }
}
