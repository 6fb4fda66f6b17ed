//! Commands, builtins, models and tools, through the binary.

mod commands;
mod mcp;
mod network;
mod one_task;
mod sandbox;
mod toolchains;
