//! Collects a process's stream within a limit, and decodes it.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use holdpoint_language::expr::BYTES_KEY;
use holdpoint_protocol::call::Decode;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::value::{parse_json, parse_json_lines};

/// The most that a process may write to one stream.
const MAX_BYTES: usize = 64 << 20;
/// How much of a stream is shown while it runs.
const MAX_SHOWN_BYTES: usize = 1 << 20;

/// Reads a stream to its end. It is shown in whole lines, which split no character and no token.
pub(super) async fn collect(
    mut stream: impl AsyncRead + Unpin,
    show: impl Fn(String),
) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut shown = 0;
    loop {
        let known = bytes.len();
        bytes.reserve(8192);
        let is_over = stream.read_buf(&mut bytes).await? == 0;
        if bytes.len() > MAX_BYTES {
            return Err(io::Error::other(format!(
                "it wrote more than {} MiB",
                MAX_BYTES >> 20
            )));
        }
        let last_break = || bytes[known..].iter().rposition(|&byte| byte == b'\n');
        let end = if is_over {
            Some(known)
        } else {
            last_break().map(|at| known + at + 1)
        };
        if let Some(end) = end.filter(|&end| shown < end && end <= MAX_SHOWN_BYTES) {
            show(String::from_utf8_lossy(&bytes[shown..end]).into_owned());
            shown = end;
        }
        if is_over {
            return Ok(bytes);
        }
    }
}

/// The error completes a sentence about the output.
pub(super) fn decode(bytes: Vec<u8>, decode: Decode) -> Result<Value, String> {
    let text = |bytes| {
        String::from_utf8(bytes)
            .map_err(|error| format!("is not UTF-8 ({error}); `decode: bytes` takes it as it is"))
    };
    let not_json = |why| format!("is not JSON: {why}");
    match decode {
        Decode::Bytes => Ok(json!({BYTES_KEY: BASE64_STANDARD.encode(bytes)})),
        Decode::Text => {
            let mut text = text(bytes)?;
            text.truncate(text.trim_end_matches(['\r', '\n']).len());
            Ok(text.into())
        }
        Decode::Json => parse_json(&text(bytes)?).map_err(not_json),
        Decode::Jsonl => parse_json_lines(&text(bytes)?).map_err(not_json),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn each_mode_makes_its_value() {
        let decoded = |bytes: &[u8], mode| decode(bytes.to_vec(), mode).unwrap();
        assert_eq!(decoded(b" a\nb\r\n", Decode::Text), json!(" a\nb"));
        assert_eq!(
            decoded(b"\xef\xbb\xbf{\"a\": 1}\n", Decode::Json),
            json!({"a": 1})
        );
        assert_eq!(decoded(b"1\r\n\r\n[2]\r\n", Decode::Jsonl), json!([1, [2]]));
        assert_eq!(
            decoded(b"\xff\n", Decode::Bytes),
            json!({BYTES_KEY: "/wo="})
        );
    }

    #[test]
    fn what_does_not_decode_is_located() {
        let error = |bytes: &[u8], mode| decode(bytes.to_vec(), mode).unwrap_err();
        assert!(error(b"\xff", Decode::Text).contains("decode: bytes"));
        assert!(error(b"1\n\nnope\n", Decode::Jsonl).contains("line 3"));
        assert!(error(b"Warning: old\n{}", Decode::Json).contains("line 1 column 1"));
        assert!(error(&b"0\n".repeat(6_000_000), Decode::Jsonl).contains("5000000 values"));
    }

    #[tokio::test]
    async fn a_stream_is_shown_in_whole_lines() {
        let stream = (&b"one\nt\xc3"[..]).chain(&b"\xa9\nend"[..]);
        let shown = RefCell::new(Vec::new());
        collect(stream, |text| shown.borrow_mut().push(text))
            .await
            .unwrap();
        assert_eq!(shown.into_inner(), ["one\n", "té\n", "end"]);
    }
}
