//! Drives the state machine by hand: no I/O, and a clock that the test moves.

mod damage;
mod driver;
mod gates;
mod resuming;
mod scheduling;
mod stepping;
