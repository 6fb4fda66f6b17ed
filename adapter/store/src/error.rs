//! Why the store could not do something.

use std::io;
use std::path::{Path, PathBuf};

use holdpoint_protocol::Digest;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::storable::Unstorable;

use crate::journal::{MAX_JOURNAL_BYTES, MAX_LINE_BYTES, MAX_VALUE_BYTES};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of storage. Each converts to the typed [`Reply`] that a door gives for it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("there is no journal at {}", .0.display())]
    NoJournal(PathBuf),
    #[error("the journal {} is not sound: {flaw}", path.display())]
    Unsound { path: PathBuf, flaw: Flaw },
    #[error("the journal {} can take no more: {flaw}", path.display())]
    Overflow { path: PathBuf, flaw: Flaw },
    #[error("the journal {} was closed by an earlier failure: {cause}", path.display())]
    Closed { path: PathBuf, cause: String },
    #[error("the record {} is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("{} is in format {version}, which a newer Holdpoint wrote", path.display())]
    Newer { path: PathBuf, version: u32 },
    #[error("HOME is not set, so there is no claim root")]
    NoHome,
    #[error("the claim root is unusable: {0}")]
    ClaimRoot(Box<Error>),
}

/// What is wrong with a journal's text. Lines count from one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error(
        "line {line} chains to {found}, but what comes before it hashes to {expected}: a line was \
         changed, added or removed there"
    )]
    BrokenChain {
        line: u64,
        expected: Digest,
        found: Digest,
    },
    #[error(
        "its line endings were converted to CRLF or CR, which changes the bytes that line {line} \
         chains to; convert them back to LF"
    )]
    Crlf { line: u64 },
    #[error("it was saved with a byte-order mark, which is no part of the chain; remove the mark")]
    ByteOrderMark,
    #[error("line {line} is blank, and no journal is written with a blank line; remove it")]
    Blank { line: u64 },
    #[error("line {line} is not a frame: {cause}")]
    Malformed { line: u64, cause: String },
    #[error("it does not open with a workflow_started frame")]
    NoPrologue,
    #[error("it is in trace_format {0}, which is newer than this engine reads")]
    NewerFormat(u32),
    #[error("line {line} is beyond the line bound of {MAX_LINE_BYTES} bytes")]
    LineTooLong { line: u64 },
    #[error("it is beyond the journal bound of {MAX_JOURNAL_BYTES} bytes")]
    TooLarge,
    #[error("line {line} has a value beyond the bound of {MAX_VALUE_BYTES} bytes")]
    ValueTooLarge { line: u64 },
    #[error("line {line} has a value that {cause}")]
    Unstorable { line: u64, cause: Unstorable },
    #[error("line {line} keeps a large value in {}, which is missing", file.display())]
    ValueMissing { line: u64, file: PathBuf },
    #[error("line {line} keeps a large value in {}, which has changed", file.display())]
    ValueChanged { line: u64, file: PathBuf },
    #[error("it ends at {found}, but its receipt was written for one that ends at {expected}")]
    OtherHead { expected: Digest, found: Digest },
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        let (code, next) = match &error {
            Error::NoJournal(_) => (
                Code::JournalUnsound,
                "list this project's journals with `holdpoint trace ls`",
            ),
            Error::Unsound { .. } => (
                Code::JournalUnsound,
                "restore the journal from a copy, or run the workflow afresh",
            ),
            Error::Overflow {
                flaw: Flaw::TooLarge,
                ..
            } => (
                Code::StorageUnavailable,
                "split the work over several runs, since a resume records each step that it \
                 reuses, and so gets only somewhat further",
            ),
            Error::Overflow { .. } => (
                Code::StorageUnavailable,
                "keep large data in files, and pass their paths between tasks",
            ),
            Error::Io { .. } | Error::Closed { .. } => (
                Code::StorageUnavailable,
                "free some space or mend the folder's permissions, then try again",
            ),
            Error::Damaged { .. } => (Code::StorageUnavailable, "restore the record from a copy"),
            Error::Newer { .. } => (Code::StorageUnavailable, "upgrade Holdpoint"),
            Error::NoHome | Error::ClaimRoot(_) => (
                Code::ClaimUnavailable,
                "make $HOME/.nika/approval-claims a folder that you can write; `holdpoint doctor` \
                 checks it",
            ),
        };
        Self::new(code, error.to_string(), next)
    }
}

/// Says what was being done, and to which path, when I/O failed.
pub(crate) trait During<T> {
    fn during(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> During<T> for io::Result<T> {
    fn during(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io {
            action,
            path: path.to_owned(),
            cause,
        })
    }
}
