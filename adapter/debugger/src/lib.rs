//! The debug session, and its two front ends: [`dap`] for editors and [`terminal`].
//!
//! The session is a scheduling policy over a run that the runtime hosts: it decides when a held
//! step is released. It executes nothing and judges no ticket. What it shows comes from one index
//! of the journal, so a live run, a replay and an attached run look alike.
//!
//! | Module | Job |
//! |---|---|
//! | `timeline` | The index of the frames seen, and moves through it |
//! | `program` | The workflow files that ran, and where a step is in them |
//! | `run` | A timeline and a program, and what feeds them |
//! | `inspect` | Stacks, scopes and values at any point of a run |
//! | `breakpoints` | What to stop at |
//! | `session` | When to stop and go on; answers and overrides |
//! | `console` | The commands that both front ends take |

mod breakpoints;
mod console;
pub mod dap;
mod error;
mod inspect;
mod point;
mod program;
mod run;
mod session;
pub mod terminal;
mod timeline;

pub use error::Error;
pub use session::{Settings, Subject};
