//! Why the database failed, and what to do about it.

use holdpoint_protocol::reply::{Code, Reply};
use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};

/// The database cannot be read or written.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StorageError {
    #[error("the resident's database is damaged ({0})")]
    Damaged(String),
    #[error("the resident's database failed ({0})")]
    Failed(String),
}

impl StorageError {
    pub(crate) fn remedy(&self) -> &'static str {
        match self {
            Self::Damaged(_) => {
                "with the resident stopped, restore resident.sqlite from a copy, or move it away. \
                 The next start then finds in the journals every job that had begun, but neither \
                 the schedules nor the jobs that were still queued"
            }
            Self::Failed(_) => "see that the state root can be written and has room, and try again",
        }
    }
}

impl From<rusqlite::Error> for StorageError {
    fn from(error: rusqlite::Error) -> Self {
        let is_unreadable = matches!(error, rusqlite::Error::FromSqlConversionFailure(..));
        let code = error.sqlite_error_code();
        if is_unreadable || matches!(code, Some(DatabaseCorrupt | NotADatabase)) {
            Self::Damaged(error.to_string())
        } else {
            Self::Failed(error.to_string())
        }
    }
}

impl From<StorageError> for Reply {
    fn from(error: StorageError) -> Self {
        Self::new(Code::StorageUnavailable, error.to_string(), error.remedy())
    }
}
