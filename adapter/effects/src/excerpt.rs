//! Shortens what another program said, for an error message.
//!
//! A cut falls between words, so that a secret is either whole, and then masked, or absent.

const MAX_BYTES: usize = 1000;

/// The start of a text.
pub(crate) fn head(text: &str) -> String {
    let text = text.trim();
    if text.len() <= MAX_BYTES {
        return text.to_owned();
    }
    let kept = &text[..text.floor_char_boundary(MAX_BYTES)];
    format!("{}…", kept.trim_end_matches(|c: char| !c.is_whitespace()))
}

/// The end of a process's stream, where the reason for its failure usually is.
pub(crate) fn tail(bytes: &[u8]) -> String {
    let bytes = bytes.trim_ascii();
    let kept = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(MAX_BYTES)..]);
    if bytes.len() <= MAX_BYTES {
        return kept.into_owned();
    }
    format!("…{}", kept.trim_start_matches(|c: char| !c.is_whitespace()))
}

/// An error with its causes, which is where HTTP clients keep the reason.
pub(crate) fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
