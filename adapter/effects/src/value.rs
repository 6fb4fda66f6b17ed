//! The limits on the values that a call makes, and JSON text read within them.

use holdpoint_protocol::json::{Lenient, Shape, parse_exact};
use serde_json::Value;

/// The deepest value. A journal can always hold it and read it back.
pub(crate) const MAX_DEPTH: usize = 100;
/// The most values in one document. Each takes far more memory than its text.
pub(crate) const MAX_VALUES: usize = 5_000_000;
/// The most values in a message from a model or an MCP server, which is copied on its way.
pub(crate) const MAX_MESSAGE_VALUES: usize = 1_000_000;
/// The most bytes of keys that a result may spell out again for the values below them.
pub(crate) const MAX_REPEATED_BYTES: usize = 256 << 20;

/// What people write that is not JSON, and that the parser does not name.
const STRAYS: [(&str, &str); 5] = [
    ("//", "comments"),
    ("/*", "comments"),
    ("'", "single quotes"),
    ("NaN", "NaN"),
    ("Infinity", "Infinity"),
];

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Refuses what the value would lose: a repeated key, or an integer's digits.
pub(crate) fn parse_json(text: &str) -> Result<Value, String> {
    parse_with(parse_exact, text, MAX_VALUES)
}

/// Reads as jq does what a server sent, which the user cannot mend.
pub(crate) fn parse_response(text: &str) -> Result<Value, String> {
    parse_with(parse_lenient, text, MAX_VALUES)
}

/// The same, for a message from a model.
pub(crate) fn parse_message(text: &str) -> Result<Value, String> {
    parse_with(parse_lenient, text, MAX_MESSAGE_VALUES)
}

/// Holds a message to its limits, and counts its values.
pub(crate) fn check_message(text: &str) -> Result<usize, String> {
    check_shape(text, MAX_MESSAGE_VALUES)
}

pub(crate) fn parse_lenient(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).map(|Lenient(value)| value)
}

fn parse_with(
    parse: fn(&str) -> serde_json::Result<Value>,
    text: &str,
    max_values: usize,
) -> Result<Value, String> {
    let text = without_bom(text);
    check_shape(text, max_values)?;
    parse(text).map_err(|error| explain(&error, text))
}

/// What is wrong with `text`. No line is quoted: it may hold a secret that no mask would know.
pub(crate) fn explain(error: &serde_json::Error, text: &str) -> String {
    let line = text.lines().nth(error.line().saturating_sub(1));
    let rest = line.and_then(|line| line.get(error.column().saturating_sub(1)..));
    let is_here = |start| rest.is_some_and(|rest| rest.starts_with(start));
    match STRAYS.iter().find(|(start, _)| is_here(*start)) {
        Some((_, stray)) => format!("{error}: JSON has no {stray}"),
        None => error.to_string(),
    }
}

/// One value for each line that is not blank.
pub(crate) fn parse_json_lines(text: &str) -> Result<Value, String> {
    let text = without_bom(text);
    check_shape(text, MAX_VALUES)?;
    let lines = (1..).zip(text.lines());
    let parse = |(number, line): (usize, _)| {
        parse_exact(line).map_err(|error| match error.to_string().split_once(" at line ") {
            Some((loss, _)) if error.is_data() => format!("{loss} at line {number}"),
            _ => format!("line {number} has a fault at column {}", error.column()),
        })
    };
    let filled = lines.filter(|(_, line)| !line.trim().is_empty());
    filled.map(parse).collect()
}

/// Holds JSON text to the limits before any value is built. Its syntax is for the parser to judge.
fn check_shape(text: &str, max_values: usize) -> Result<usize, String> {
    let Shape { depth, values } = Shape::of(text);
    if depth > MAX_DEPTH {
        return Err(format!("it is nested more than {MAX_DEPTH} deep"));
    }
    check_count(values, max_values).map(|()| values)
}

pub(crate) fn check_count(values: usize, max_values: usize) -> Result<(), String> {
    if values > max_values {
        return Err(format!("it holds more than {max_values} values"));
    }
    Ok(())
}

/// Whether `value` holds at most `limit` values and bytes of text. It looks no further than that.
pub(crate) fn weighs_at_most(value: &Value, limit: usize) -> bool {
    fn remaining(value: &Value, limit: usize) -> Option<usize> {
        let limit = limit.checked_sub(1)?;
        match value {
            Value::String(text) => limit.checked_sub(text.len()),
            Value::Array(items) => items.iter().try_fold(limit, |left, v| remaining(v, left)),
            Value::Object(entries) => entries.iter().try_fold(limit, |left, (key, value)| {
                remaining(value, left.checked_sub(key.len())?)
            }),
            _ => Some(limit),
        }
    }
    remaining(value, limit).is_some()
}

/// Refuses a value whose paths, written out as a patch or TOML writes them, would dwarf it.
pub(crate) fn check_paths(value: &Value) -> Result<(), String> {
    fn bytes(value: &Value, path: usize) -> usize {
        let below = match value {
            Value::Array(items) => items.iter().map(|item| bytes(item, path + 2)).sum(),
            Value::Object(entries) => (entries.iter())
                .map(|(key, value)| bytes(value, path + key.len() + 1))
                .sum(),
            _ => 0,
        };
        path + below
    }
    if bytes(value, 0) > MAX_REPEATED_BYTES {
        let limit = MAX_REPEATED_BYTES >> 20;
        return Err(format!(
            "the paths to its values come to more than {limit} MiB"
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{parse_json, parse_json_lines};

    #[test]
    fn a_loss_in_one_line_of_many_names_that_line() {
        let error = parse_json_lines("1\n\n{\"a\": 1, \"a\": 2}\n").unwrap_err();
        assert_eq!(error, "a key is repeated at line 3");
    }

    #[test]
    fn an_error_quotes_nothing_of_the_text() {
        let error = parse_json("{\n  \"password\": \"hush\" oops\n}").unwrap_err();
        assert!(
            error.contains("line 2") && !error.contains("hush"),
            "{error}"
        );
    }
}
