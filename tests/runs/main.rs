//! What a run does, through the binary.

mod agents;
mod children;
mod command_line;
mod errors;
mod examples;
mod fan_out;
mod graph;
mod limits;
mod resume;
mod secrets;
mod specification;
mod spending;
