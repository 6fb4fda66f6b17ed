//! The shape of JSON text, for holding it to a limit before any value is built.

/// The most values in a client's message. One takes dozens of times more memory than its text.
pub const MAX_VALUES: usize = 500_000;

/// Whether more than [`MAX_VALUES`] values are inside `text`.
pub fn has_too_many_values(text: &str) -> bool {
    text.len() > MAX_VALUES && count_values(text) > MAX_VALUES
}

/// An empty list or object holds one.
fn count_values(text: &str) -> usize {
    let opens_a_value = |byte: &u8| matches!(byte, b',' | b'[' | b'{');
    unquoted(text).filter(opens_a_value).count()
}

/// The bytes of `text` that lie outside its strings. Its syntax is for a parser to judge.
pub fn unquoted(text: &str) -> impl Iterator<Item = u8> {
    let (mut bytes, mut is_quoted) = (text.bytes(), false);
    std::iter::from_fn(move || {
        loop {
            match bytes.next()? {
                b'"' => is_quoted = !is_quoted,
                b'\\' => _ = bytes.next(),
                _ if is_quoted => {}
                byte => return Some(byte),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_inside_a_string_is_not_counted_as_values() {
        assert_eq!(count_values(r#"{"a,\"[": [1, "\\", "{,}"], "b": 2}"#), 5);
    }
}
