//! One run of a Nika workflow as a state machine, agent loops and child workflows included.
//!
//! A [`Run`] is told what happened and answers with [`Output`]s: events to journal and commands to
//! carry out. [`Memory`] folds those events back into what a resume may reuse, so resuming is
//! running again with a memory.
//!
//! Invariant: no I/O and no clock. Even the time is an argument.

mod answer;
mod content;
mod graph;
mod hold;
mod limits;
mod lineage;
mod memory;
mod render;
mod run;
pub mod scope;
mod secrets;

pub use answer::{Given, fit_answer};
pub use content::{Content, Difference};
pub use graph::called_by;
pub use hold::{AfterFailure, Hold, HoldId, HoldKind, Plan};
pub use limits::check_storable;
pub use memory::{Memory, UnknownStep};
pub use render::preview_call;
pub use run::{
    Ask, Begun, Command, Guard, JobId, Offer, Output, OverrideError, Returned, Run, Settings,
    check_pin,
};
pub use secrets::{Rewrite, Secrets, SecretsBuilder};
