//! The shape of JSON text, for holding it to a limit before any value is built.

/// The most values in a client's message. One takes dozens of times more memory than its text.
pub const MAX_REQUEST_VALUES: usize = 500_000;

/// Whether more than [`MAX_REQUEST_VALUES`] values are inside `text`.
pub fn has_too_many_values(text: &str) -> bool {
    text.len() > MAX_REQUEST_VALUES && Shape::of(text).values > MAX_REQUEST_VALUES
}

/// The measures of JSON text, or of several lines of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub depth: usize,
    /// An empty list or object holds one.
    pub values: usize,
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let (mut shape, mut depth) = (Self::default(), 0_usize);
        for byte in unquoted(text) {
            match byte {
                b'[' | b'{' => {
                    depth += 1;
                    shape.depth = shape.depth.max(depth);
                    shape.values += 1;
                }
                b']' | b'}' => depth = depth.saturating_sub(1),
                b',' => shape.values += 1,
                b'\n' if depth == 0 => shape.values += 1,
                _ => {}
            }
        }
        shape
    }
}

/// The bytes of `text` that lie outside its strings. Its syntax is for a parser to judge.
pub(super) fn unquoted(text: &str) -> impl Iterator<Item = u8> {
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
        let shape = Shape::of(r#"{"a,\"[": [1, "\\", "{,}"], "b": 2}"#);
        assert_eq!((shape.depth, shape.values), (2, 5));
    }
}
