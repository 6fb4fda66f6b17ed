//! What Holdpoint stores or sends between processes.
//!
//! Only data and its encodings live here. Nothing in this crate judges, reads a file or keeps time.

pub mod call;
pub mod canonical;
mod digest;
mod failure;
pub mod model;

pub use digest::{Digest, ParseDigestError};
pub use failure::{Category, Failure};
