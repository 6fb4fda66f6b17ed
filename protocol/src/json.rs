//! The shape of JSON text, for holding it to a limit before any value is built.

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
