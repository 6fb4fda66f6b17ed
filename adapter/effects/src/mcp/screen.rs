//! Holds a server's messages to the limits before the library builds their values.

use serde::Deserialize;
use serde_json::json;
use tokio::io::{self, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::value::check_message;

pub(super) const MAX_LINE_BYTES: usize = 64 << 20;
const BUFFER_BYTES: usize = 64 << 10;

/// The lines of `server`, with an error in place of each answer that is past a limit.
pub(super) fn screened(server: impl AsyncRead + Send + Unpin + 'static) -> io::DuplexStream {
    let (near, far) = io::duplex(BUFFER_BYTES);
    tokio::spawn(relay(server, far));
    near
}

async fn relay(server: impl AsyncRead + Unpin, mut client: io::DuplexStream) -> io::Result<()> {
    let mut server = BufReader::with_capacity(BUFFER_BYTES, server);
    let mut is_overlong = false;
    loop {
        let mut line = Vec::new();
        let mut allowed = (&mut server).take(MAX_LINE_BYTES as u64);
        if allowed.read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        // The pieces of an overlong line pass, since the library refuses it unparsed.
        let is_ended = line.ends_with(b"\n");
        if is_ended
            && !is_overlong
            && let Err(why) = check_message(&String::from_utf8_lossy(&line))
        {
            line = refusal(&line, &why).unwrap_or_default().into_bytes();
        }
        is_overlong = !is_ended;
        client.write_all(&line).await?;
    }
}

/// The error for the call that `message` answers, if it answers one.
fn refusal(message: &[u8], why: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Head {
        id: u64,
        method: Option<String>,
    }
    const INTERNAL_ERROR: i32 = -32603;
    let Head { id, method } = serde_json::from_slice(message).ok()?;
    let error = json!({"code": INTERNAL_ERROR, "message": format!("its answer is refused: {why}")});
    let answer = json!({"jsonrpc": "2.0", "id": id, "error": error});
    method.is_none().then(|| format!("{answer}\n"))
}
