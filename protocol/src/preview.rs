//! Values as every front end shows them, at a cost that does not grow with the value.

use std::fmt::Write;

use serde_json::Value;

pub fn duration(millis: u64) -> String {
    match millis {
        ..1000 => format!("{millis} ms"),
        1000..60_000 => format!("{}.{} s", millis / 1000, millis % 1000 / 100),
        _ => format!("{} min {} s", millis / 60_000, millis % 60_000 / 1000),
    }
}

/// About `limit` bytes of `value` as JSON. One that is cut short ends with its size.
pub fn start_of(value: &Value, limit: usize) -> String {
    let mut text = String::new();
    if write(&mut text, value, limit).is_none() {
        let (size, unit) = match value {
            Value::Array(items) => (items.len(), "item"),
            Value::Object(fields) => (fields.len(), "key"),
            other => (other.as_str().map_or(0, str::len), "byte"),
        };
        let plural = if size == 1 { "" } else { "s" };
        write!(text, "… ({size} {unit}{plural})").ok();
    }
    text
}

/// `None` once the limit has cut the value short.
fn write(text: &mut String, value: &Value, limit: usize) -> Option<()> {
    let room = limit.checked_sub(text.len())?;
    match value {
        Value::String(string) => write_string(text, string, room)?,
        Value::Array(items) => {
            text.push('[');
            for (index, item) in items.iter().enumerate() {
                text.push_str(if index == 0 { "" } else { ", " });
                write(text, item, limit)?;
            }
            text.push(']');
        }
        Value::Object(fields) => {
            text.push('{');
            for (index, (key, field)) in fields.iter().enumerate() {
                text.push_str(if index == 0 { "" } else { ", " });
                write_string(text, key, limit.checked_sub(text.len())?)?;
                text.push_str(": ");
                write(text, field, limit)?;
            }
            text.push('}');
        }
        scalar => write!(text, "{scalar}").ok()?,
    }
    Some(())
}

fn write_string(text: &mut String, string: &str, room: usize) -> Option<()> {
    let shown = &string[..string.floor_char_boundary(room)];
    write!(text, "{}", Value::from(shown)).ok()?;
    if shown.len() < string.len() {
        text.pop();
        return None;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_small_value_is_its_json() {
        let value = json!({"a": [1, null], "b": "x\ny"});
        assert_eq!(start_of(&value, 100), r#"{"a": [1, null], "b": "x\ny"}"#);
    }

    #[test]
    fn a_large_value_is_cut_and_says_its_size() {
        let text = start_of(&"€".repeat(1000).into(), 100);
        assert_eq!(text, format!("\"{}… (3000 bytes)", "€".repeat(33)));
        let list = start_of(&(0..100_000).collect(), 100);
        assert!(
            list.len() < 130 && list.ends_with("… (100000 items)"),
            "{list}"
        );
    }
}
