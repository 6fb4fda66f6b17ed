//! What Holdpoint stores or sends between processes.
//!
//! Only data and its encodings live here. Nothing in this crate judges, reads a file or keeps time.

pub mod approval;
pub mod call;
pub mod canonical;
pub mod dap;
mod digest;
mod failure;
pub mod framing;
pub mod inert;
pub mod journal;
pub mod json;
pub mod model;
mod outcome;
pub mod preview;
pub mod reply;
mod report;
pub mod request;
pub mod resident;
mod step;
pub mod storable;
mod time;

pub use digest::{Digest, ParseDigestError};
pub use failure::{Category, Failure};
pub use outcome::{Cancellation, Cause, Class, Outcome, Payload};
pub use report::{Report, Status};
pub use step::Step;
pub use time::Timestamp;

/// This engine's version, as journals and stores record it.
pub const ENGINE_VERSION: &str = env!("CARGO_PKG_VERSION");
