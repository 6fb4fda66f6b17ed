//! DAP streams with random damage.

use bytes::BytesMut;
use holdpoint_protocol::dap::Codec;
use holdpoint_protocol::framing;
use tokio_util::codec::Decoder;

const REQUESTS: [&str; 3] = [
    r#"{"seq":1,"command":"initialize","arguments":{"adapterID":"é"}}"#,
    r#"{"seq":2,"command":"setBreakpoints","arguments":{"breakpoints":[{"line":3}]}}"#,
    r#"{"seq":3,"command":"threads"}"#,
];

/// Each request or fault in `stream`, when it arrives `size` bytes at a time.
fn read(stream: &[u8], size: usize) -> Vec<String> {
    let (mut codec, mut input, mut seen) = (Codec::default(), BytesMut::new(), Vec::new());
    for chunk in stream.chunks(size) {
        input.extend_from_slice(chunk);
        while let Some(item) = codec.decode(&mut input).transpose() {
            seen.push(format!("{item:?}"));
            if item.is_err() {
                return seen;
            }
        }
    }
    seen.push(format!("{:?}", codec.decode_eof(&mut input)));
    seen
}

#[test]
fn a_damaged_stream_reads_the_same_however_it_is_cut() {
    let mut sound = BytesMut::new();
    for request in REQUESTS {
        framing::write(request.as_bytes(), &mut sound);
    }
    assert_eq!(read(&sound, 1).len(), REQUESTS.len() + 1);
    let pieces: [&[u8]; 10] = [
        b"",
        b"\r\n",
        b"\r\n\r\n",
        b"0",
        b"-",
        b"\xff",
        b"\"",
        b"[",
        b"null",
        b"99999999999999999999",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5_000 {
        let mut stream = sound.to_vec();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..stream.len());
            let end = stream.len().min(start + random.usize(..6));
            stream.splice(start..end, random.choice(pieces).unwrap().iter().copied());
        }
        let text = String::from_utf8_lossy(&stream);
        assert_eq!(
            read(&stream, random.usize(1..40)),
            read(&stream, usize::MAX),
            "{text:?}"
        );
    }
}
