//! Why a resident does not start.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use holdpoint_protocol::ENGINE_VERSION;
use holdpoint_protocol::resident::{MACHINE_PROTOCOL_VERSION, Writer};

use crate::ledger::StorageError;

/// Why a resident does not start, or cannot be observed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "WrittenByNewerEngine: {} was written by engine {} (protocol {}), and this is engine \
         {ENGINE_VERSION} (protocol {MACHINE_PROTOCOL_VERSION}): upgrade Holdpoint to serve it",
        root.display(), writer.engine_version, writer.machine_protocol_version
    )]
    WrittenByNewerEngine { root: PathBuf, writer: Writer },
    #[error(
        "{} has format version {found}, and this engine reads version {known}: serve it with the \
         engine that wrote it, or choose another --state-root",
        path.display()
    )]
    UnknownFormat {
        path: PathBuf,
        found: u64,
        known: u64,
    },
    #[error("{} is corrupt ({why}): restore it, or remove it to have it stamped anew", path.display())]
    Corrupt { path: PathBuf, why: String },
    #[error(
        "another resident holds the lease on {}: use that one, or choose another --state-root",
        .0.display()
    )]
    AlreadyServed(PathBuf),
    #[error(
        "{0} is beyond loopback, and the token would travel in the clear: pass --allow-remote if \
         the network or a proxy protects it"
    )]
    BeyondLoopback(SocketAddr),
    #[error("cannot listen on {address} ({cause}): choose another address with --bind")]
    Listen {
        address: SocketAddr,
        cause: io::Error,
    },
    #[error("{} must hold one token of at most 1,024 visible ASCII characters", .0.display())]
    BadToken(PathBuf),
    #[error("HOME is not set, so there is no place for the token: pass --token-file")]
    NoHome,
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot start threads or watch signals: {0}")]
    System(io::Error),
    #[error("{}: {cause}: {}", path.display(), cause.remedy())]
    Storage { path: PathBuf, cause: StorageError },
    #[error("{0}")]
    Runtime(String),
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File {
            path: path.to_owned(),
            cause,
        }
    }
}
