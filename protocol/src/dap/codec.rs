//! Frames as requests, and responses and events as frames.

use std::io;

use bytes::BytesMut;
use tokio_util::codec::{Decoder, Encoder};

use super::{Malformed, Outgoing, Request};
use crate::framing::{self, Frames, FramingError};

/// Reads requests, and numbers and writes responses and events.
#[derive(Debug, Default)]
pub struct Codec {
    sent: u32,
}

impl Decoder for Codec {
    /// A frame that holds no request spoils only itself, so it is an item and not an error.
    type Item = Result<Request, Malformed>;
    type Error = FramingError;

    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<Self::Item>, FramingError> {
        Ok(Frames.decode(input)?.as_deref().map(Request::parse))
    }

    fn decode_eof(&mut self, input: &mut BytesMut) -> Result<Option<Self::Item>, FramingError> {
        Ok(Frames.decode_eof(input)?.as_deref().map(Request::parse))
    }
}

impl Encoder<Outgoing> for Codec {
    type Error = io::Error;

    fn encode(&mut self, message: Outgoing, output: &mut BytesMut) -> io::Result<()> {
        self.sent += 1;
        framing::write(&message.to_json(self.sent)?, output);
        Ok(())
    }
}
