//! The queue, the schedules and the index of jobs, in one database.
//!
//! One thread owns the database. It takes every operation that is waiting, runs them in turn in
//! one transaction, and answers them after its one sync. So operations never race, and nobody is
//! told of anything that a crash could undo.

mod error;
mod jobs;
mod queue;
mod schedules;
mod slots;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Row, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

pub use self::error::StorageError;
pub(crate) use self::jobs::{Accepted, Admission, Found, NewJob};
pub(crate) use self::queue::{Standing, Turn};
pub(crate) use self::schedules::{Precondition, Put, Stored};
pub(crate) use self::slots::slot_of;
use crate::board::{Board, lock};

const MAX_BATCH: usize = 256;

type Sql<T> = rusqlite::Result<T>;

/// Runs in a transaction, and returns how to answer once that has ended.
type Operation = Box<dyn FnOnce(Result<&Tables, &StorageError>) -> Answer + Send>;
type Answer = Box<dyn FnOnce(Result<(), StorageError>)>;

/// The way to the database's thread.
pub(crate) struct Ledger {
    /// `None` ends the thread.
    sender: mpsc::Sender<Option<Operation>>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Ledger {
    pub(crate) fn open(path: &Path, board: Arc<Board>) -> Result<Self, StorageError> {
        let tables = Tables::new(Connection::open(path)?, board)?;
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().name("ledger".to_owned());
        let thread = thread.spawn(move || {
            let mut open = true;
            while open && let Ok(Some(first)) = receiver.recv() {
                let waiting = receiver.try_iter().take(MAX_BATCH);
                let waiting = waiting.inspect(|next: &Option<Operation>| open &= next.is_some());
                tables.commit(std::iter::once(first).chain(waiting.flatten()));
            }
        });
        let thread = thread.map_err(|error| StorageError::Failed(error.to_string()))?;
        Ok(Self {
            sender,
            thread: Mutex::new(Some(thread)),
        })
    }

    /// Closes the database, so that the next resident can have it as soon as it has the lease.
    pub(crate) fn close(&self) {
        let _ = self.sender.send(None);
        if let Some(thread) = lock(&self.thread).take() {
            let _ = thread.join();
        }
    }

    /// Runs `operation` atomically and durably. Once polled, it runs even if this is dropped.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Tables) -> Sql<T> + Send + 'static,
    ) -> Result<T, StorageError> {
        let (sender, receiver) = oneshot::channel();
        let _ = self.sender.send(Some(Box::new(move |tables| {
            let result = tables
                .map_err(StorageError::clone)
                .and_then(|tables| Ok(tables.atomically(operation)?));
            Box::new(move |committed| drop(sender.send(committed.and(result))))
        })));
        let stopped = |_| StorageError::Failed("its thread has stopped".to_owned());
        receiver.await.map_err(stopped)?
    }
}

/// The database, as an operation sees it.
pub(crate) struct Tables {
    connection: Connection,
    /// Told of changes before they are committed. That is safe, because whoever wakes up learns
    /// what changed from a later operation.
    board: Arc<Board>,
    /// How many jobs are queued; `None` when that must be counted again.
    queued: Cell<Option<u32>>,
}

impl Tables {
    fn new(connection: Connection, board: Arc<Board>) -> Sql<Self> {
        connection.set_prepared_statement_cache_capacity(64);
        connection.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE;
             PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA temp_store = MEMORY;",
        )?;
        connection.execute_batch(concat!("BEGIN;", include_str!("schema.sql"), "COMMIT;"))?;
        Ok(Self {
            connection,
            board,
            queued: Cell::new(None),
        })
    }

    fn commit(&self, batch: impl Iterator<Item = Operation>) {
        let mut state = self.execute("BEGIN", []).map_err(StorageError::from);
        let mut answers = Vec::new();
        for operation in batch {
            answers.push(operation(state.as_ref().map(|_| self)));
            // SQLite abandons the whole transaction on some errors, such as a full disk.
            if state.is_ok() && self.connection.is_autocommit() {
                state = Err(StorageError::Failed(
                    "a write failed; is the disk full?".to_owned(),
                ));
            }
        }
        let committed = state.and_then(|_| Ok(self.execute("COMMIT", []).map(drop)?));
        if committed.is_err() {
            let _ = self.execute("ROLLBACK", []);
            self.forget();
        }
        for answer in answers {
            answer(committed.clone());
        }
    }

    /// One operation's failure leaves the others of its batch standing.
    pub(crate) fn atomically<T>(&self, operation: impl FnOnce(&Self) -> Sql<T>) -> Sql<T> {
        self.execute("SAVEPOINT operation", [])?;
        let result = operation(self);
        if result.is_err() {
            self.execute("ROLLBACK TO operation", [])?;
            self.forget();
        }
        self.execute("RELEASE operation", [])?;
        result
    }

    /// Drops what memory holds of changes that were rolled back.
    fn forget(&self) {
        self.queued.set(None);
        let _ = self.announce_paused();
    }

    fn execute(&self, sql: &str, params: impl Params) -> Sql<usize> {
        self.connection.prepare_cached(sql)?.execute(params)
    }

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> Sql<T>,
    ) -> Sql<Option<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        statement.query_row(params, read).optional()
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> Sql<T>,
    ) -> Sql<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        statement.query_map(params, read)?.collect()
    }

    fn count(&self, sql: &str, params: impl Params) -> Sql<u32> {
        Ok(self.first(sql, params, |row| row.get(0))?.unwrap_or(0))
    }
}

/// A value kept as JSON text.
struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, to: Assign) -> Sql<()> {
        let failed =
            |error: serde_json::Error| rusqlite::Error::ToSqlConversionFailure(error.into());
        serde_json::to_string(&self.0).map_err(failed)?.to_sql(to)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let parsed = serde_json::from_str(value.as_str()?);
        parsed.map(Self).map_err(FromSqlError::other)
    }
}

fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Sql<T> {
    row.get(column).map(|Json(value)| value)
}
