//! The Debug Adapter Protocol on the wire: framing, the envelope, and Holdpoint's own messages.
//!
//! Arguments and bodies are the `dap` crate's types. Where those differ from the protocol's
//! schema they are mended here, and nowhere else.

mod codec;
pub mod custom;
mod envelope;
mod mend;

pub use ::dap::{events, requests, responses, types};

pub use self::codec::Codec;
pub use self::envelope::{Body, Malformed, Outgoing, Rejection, Request, WrongArguments};
