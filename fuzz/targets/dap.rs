//! Any stream gives the same requests however it is cut into reads, and each can be answered.

#![no_main]

use bytes::BytesMut;
use holdpoint_protocol::dap::{Body, Codec, Outgoing, requests};
use holdpoint_protocol::framing;
use tokio_util::codec::{Decoder, Encoder};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A mutation seldom keeps a length right, so each line is sent as a sound frame too.
    let mut stream = BytesMut::new();
    for line in bytes.split(|&byte| byte == b'\n') {
        framing::write(line, &mut stream);
    }
    for stream in [bytes, &stream] {
        assert_eq!(
            answer(stream, usize::MAX),
            answer(stream, 1 + bytes.len() % 61)
        );
    }
});

/// The responses to `stream` when it arrives `size` bytes at a time, and how it ended.
fn answer(stream: &[u8], size: usize) -> (BytesMut, Option<String>) {
    let (mut codec, mut input, mut output) = (Codec::default(), BytesMut::new(), BytesMut::new());
    for read in stream.chunks(size) {
        input.extend_from_slice(read);
        loop {
            match codec.decode(&mut input) {
                Ok(Some(Ok(request))) => {
                    drop(request.arguments::<requests::InitializeArguments>());
                    drop(request.arguments::<requests::SetBreakpointsArguments>());
                    drop(request.arguments::<requests::EvaluateArguments>());
                    let response = Outgoing::response(request, Ok(Body::default()));
                    codec.encode(response, &mut output).unwrap();
                }
                Ok(Some(Err(_))) => {}
                Ok(None) => break,
                Err(error) => return (output, Some(error.to_string())),
            }
        }
    }
    let error = codec.decode_eof(&mut input).err();
    (output, error.map(|error| error.to_string()))
}
