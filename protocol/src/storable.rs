//! Which values can be written as JSON and read back as they were.

use serde_json::Value;

/// `serde_json` reads an object that opens with this key as the JSON in that key's text.
pub const RESERVED_KEY: &str = "$serde_json::private::RawValue";

/// Why a value could not be read back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unstorable {
    #[error("nests deeper than the limit of {0} levels")]
    TooDeep(usize),
    #[error("has the key `{RESERVED_KEY}`, which is reserved")]
    ReservedKey,
}

/// Refuses a value that has the reserved key, or that nests more than `max_depth` levels.
pub fn check(value: &Value, max_depth: usize) -> Result<(), Unstorable> {
    check_at(value, 0, max_depth)
}

fn check_at(value: &Value, depth: usize, max_depth: usize) -> Result<(), Unstorable> {
    let check_inner = |inner| check_at(inner, depth + 1, max_depth);
    match value {
        Value::Array(_) | Value::Object(_) if depth == max_depth => {
            Err(Unstorable::TooDeep(max_depth))
        }
        Value::Array(items) => items.iter().try_for_each(check_inner),
        // In any place, since sorting or a deletion could make it the first.
        Value::Object(map) if map.keys().any(|key| key == RESERVED_KEY) => {
            Err(Unstorable::ReservedKey)
        }
        Value::Object(map) => map.values().try_for_each(check_inner),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_reserved_key_is_the_one_that_does_not_read_back() {
        let value = json!([{ RESERVED_KEY: "1" }]);
        assert_eq!(value.to_string().parse::<Value>().unwrap(), json!([1]));
        assert_eq!(check(&value, 2), Err(Unstorable::ReservedKey));
        assert_eq!(check(&json!([RESERVED_KEY]), 1), Ok(()));
    }
}
