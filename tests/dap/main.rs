//! The debug adapter and the terminal debugger, through the binary.
//!
//! When `DAP_SCHEMA` is set, every message that any of these tests receives is held to it.

mod attach;
mod breakpoints;
mod clients;
mod console;
mod earlier;
mod editor;
mod exceptions;
mod focus;
mod gates;
mod launch;
mod leaving;
mod limits;
mod overrides;
mod past;
mod protocol;
mod recovery;
mod retry;
mod review;
mod schema;
mod stepping;
mod terminal;
mod values;
mod wandering;
mod workflows;
