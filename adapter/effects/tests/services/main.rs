//! Model providers and MCP over HTTP, against loopback servers.

mod anthropic;
mod failures;
mod gemini;
mod local_model;
mod mcp;
mod mock;
mod openai;
mod providers;
mod server;
mod spending;
mod structured;
