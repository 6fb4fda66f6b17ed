//! Parses and checks Nika workflows: text, to a spanned tree, to a checked workflow.
//!
//! Start at [`check`]. Broken source is ordinary input: there is always a [`Workflow`], and what is
//! wrong with it is a list of [`Diagnostic`]s. Nothing here is async, and files are read only
//! through [`Files`].

pub mod catalogue;
mod check;
mod diagnostic;
pub mod edit;
pub mod expr;
mod files;
pub mod jq;
pub mod laws;
pub mod lints;
pub mod model;
mod parse;
pub mod permits;
pub mod projection;
mod span;
pub mod suggest;
pub mod types;
pub mod yaml;

pub use check::{Checked, Checker, Fixed, beside, check, fix, parse, reparse};
pub use diagnostic::{Diagnostic, Edit, Fix, Related};
pub use files::{Disk, Files, MemoryFiles, Source, is_workflow_name};
pub use model::{Task, TaskId, Workflow};
pub use span::{Name, Span, Spanned};
