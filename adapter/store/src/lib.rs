//! Everything that Holdpoint keeps: journals, the claim root, receipts and change sets.
//!
//! This crate is synchronous and reads no clock. It records and reports; whether a ticket may be
//! answered or an effect released is the runtime's to judge.

mod changes;
pub mod claims;
pub mod disk;
mod error;
pub mod journal;
mod receipt;
mod removal;
pub mod requests;
mod shell;
mod store;

pub use changes::{Change, ChangeSet, Pending};
pub use error::{Error, Flaw, Result};
pub use shell::{quote, resume_command};
pub use store::Store;
