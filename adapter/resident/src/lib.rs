//! Holdpoint's resident: an HTTP server, a job queue and schedules.
//!
//! It runs nothing and judges no ticket itself: every job goes through the runtime, and the job's
//! journals are the only record of what it did. Three groups of threads keep out of each other's
//! way: one serves HTTP, one owns the database, and a few host the runs, whose syncs block.

mod board;
mod error;
mod history;
mod http;
mod ledger;
mod log;
mod reindex;
mod resident;
mod schedule;
mod shared;
mod state;
mod worker;
mod workflows;

pub use self::error::Error;
pub use self::ledger::StorageError;
pub use self::resident::{Config, Resident};
pub use self::state::observe;
