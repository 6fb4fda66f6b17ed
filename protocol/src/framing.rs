//! The `Content-Length` framing of DAP and LSP, with a cap on what a client can make us hold.

use std::io;

use bytes::{Buf, BytesMut};
use tokio_util::codec::Decoder;

/// The largest message that is read.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_HEADER_BYTES: usize = 4096;
const HEADER_END: &[u8] = b"\r\n\r\n";

/// Cuts a stream into the contents of its messages.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frames;

/// The stream can no longer be cut into messages.
#[derive(Debug, thiserror::Error)]
pub enum FramingError {
    #[error("a message's header does not end within {MAX_HEADER_BYTES} bytes")]
    HeaderTooLong,
    #[error("a message's header has no valid Content-Length")]
    NoLength,
    #[error("a Content-Length of {0} is over the limit of {MAX_MESSAGE_BYTES} bytes")]
    TooLarge(usize),
    #[error("the input ended in the middle of a message")]
    Truncated,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Decoder for Frames {
    type Item = BytesMut;
    type Error = FramingError;

    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<Self::Item>, FramingError> {
        let head = &input[..input.len().min(MAX_HEADER_BYTES)];
        let Some(header) = head.windows(HEADER_END.len()).position(|w| w == HEADER_END) else {
            return match head.len() {
                MAX_HEADER_BYTES => Err(FramingError::HeaderTooLong),
                _ => Ok(None),
            };
        };
        let length = content_length(&head[..header]).ok_or(FramingError::NoLength)?;
        if length > MAX_MESSAGE_BYTES {
            return Err(FramingError::TooLarge(length));
        }
        let start = header + HEADER_END.len();
        if input.len() < start + length {
            return Ok(None);
        }
        input.advance(start);
        Ok(Some(input.split_to(length)))
    }

    fn decode_eof(&mut self, input: &mut BytesMut) -> Result<Option<Self::Item>, FramingError> {
        match self.decode(input)? {
            None if !input.trim_ascii().is_empty() => Err(FramingError::Truncated),
            item => Ok(item),
        }
    }
}

/// Appends one message to `output`.
pub fn write(content: &[u8], output: &mut BytesMut) {
    output.extend_from_slice(format!("Content-Length: {}\r\n\r\n", content.len()).as_bytes());
    output.extend_from_slice(content);
}

fn content_length(header: &[u8]) -> Option<usize> {
    let (_, length) = (str::from_utf8(header).ok()?.lines())
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.trim().eq_ignore_ascii_case("content-length"))?;
    length.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(text: &str) -> Result<Option<BytesMut>, FramingError> {
        Frames.decode_eof(&mut BytesMut::from(text))
    }

    #[test]
    fn messages_survive_being_cut_at_every_byte() {
        let contents = ["é", "", "a\r\n\r\nb"];
        let mut stream = BytesMut::new();
        for content in contents {
            write(content.as_bytes(), &mut stream);
        }
        let (mut input, mut seen) = (BytesMut::new(), Vec::new());
        for byte in stream {
            input.extend_from_slice(&[byte]);
            seen.extend(Frames.decode(&mut input).unwrap());
        }
        assert_eq!(seen, contents);
    }

    #[test]
    fn a_broken_header_is_refused_without_waiting_for_content() {
        use FramingError::{HeaderTooLong, NoLength, TooLarge, Truncated};
        let huge = decode("content-length: 99999999999\r\n\r\n");
        assert!(matches!(huge, Err(TooLarge(_))));
        assert!(matches!(
            decode("Content-Length: -1\r\n\r\n"),
            Err(NoLength)
        ));
        assert!(matches!(decode(&"x".repeat(5000)), Err(HeaderTooLong)));
        assert!(matches!(
            decode("Content-Length: 9\r\n\r\n{"),
            Err(Truncated)
        ));
    }
}
