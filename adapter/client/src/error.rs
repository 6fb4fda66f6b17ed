//! Why a call to the resident failed.

use std::io;
use std::path::PathBuf;

use holdpoint_protocol::ENGINE_VERSION;
use holdpoint_protocol::resident::{MACHINE_PROTOCOL_VERSION, Problem};

/// Why a call to the resident failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The resident understood, and said no. [`Problem::reply`] gives a typed reply back.
    #[error("{0}")]
    Refused(Problem),
    /// The resident speaks another protocol.
    #[error(
        "the resident is engine {engine} on protocol {protocol}, and this is engine \
         {ENGINE_VERSION} on protocol {MACHINE_PROTOCOL_VERSION}: use one version for both"
    )]
    OtherGeneration {
        /// The resident's engine version.
        engine: String,
        /// The resident's protocol version.
        protocol: u64,
    },
    /// No resident was found, nothing answered, or the connection was lost.
    #[error("cannot reach the resident ({0}): is `holdpoint serve` running in this project?")]
    Unreachable(String),
    /// Something answered, but not as a resident does.
    #[error("that is not a resident's answer: {0}")]
    Unexpected(String),
    /// The URL or a header cannot be sent.
    #[error("{0}")]
    Invalid(String),
    /// The token file cannot be read.
    #[error("cannot read the token in {}: {cause}", path.display())]
    Token {
        /// The token file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let mut cause: &dyn std::error::Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        match error.url() {
            _ if error.is_builder() => Self::Invalid(format!("cannot send that request: {cause}")),
            Some(url) => {
                Self::Unreachable(format!("{}: {cause}", url.origin().ascii_serialization()))
            }
            None => Self::Unreachable(cause.to_string()),
        }
    }
}
