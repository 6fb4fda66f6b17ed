//! Canonical JSON: compact, with every object's keys sorted.
//!
//! This is not RFC 8785, which rounds integers above 2^53 and so would let two amounts hash alike.

use serde::{Serialize, Serializer};
use serde_json::Value;

/// The canonical text of `value`.
pub fn to_string(value: &Value) -> String {
    serde_json::to_string(&Sorted(value)).unwrap_or_default()
}

/// Appends the canonical text of `value` to `bytes`.
pub fn write(bytes: &mut Vec<u8>, value: &Value) {
    // A JSON value always serializes, and a vector always takes the bytes.
    let _ = serde_json::to_writer(bytes, &Sorted(value));
}

struct Sorted<'a>(&'a Value);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Sorted)),
            Value::Object(object) => {
                let mut entries: Vec<_> = object.iter().map(|(k, v)| (k, Sorted(v))).collect();
                entries.sort_unstable_by_key(|(key, _)| *key);
                serializer.collect_map(entries)
            }
            scalar => scalar.serialize(serializer),
        }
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
