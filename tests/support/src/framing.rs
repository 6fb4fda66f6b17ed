//! The `Content-Length` framing of the debug adapter's and the language server's messages.

use std::io::{self, BufRead, Read};

use serde_json::Value;

/// `content` behind its header.
pub fn framed(content: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{content}", content.len())
}

/// The next message, or `None` at the end of the stream. Fails if the stream does.
pub fn read_framed(stream: &mut impl BufRead) -> io::Result<Option<Value>> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        if stream.read_line(&mut header)? == 0 {
            return Ok(None);
        }
    }
    let length = header.strip_prefix("Content-Length: ").unwrap();
    let content = stream.take(length.trim().parse().unwrap());
    Ok(Some(serde_json::from_reader(content)?))
}
