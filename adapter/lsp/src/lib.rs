//! A language server for Nika workflows.
//!
//! `analysis` answers questions in byte offsets, `history` reads what journals say of a file, and
//! `server` is the only part that knows LSP. Nothing here starts a run or writes a file.

mod analysis;
mod history;
mod server;
mod stamp;

pub use server::{Ending, serve};
