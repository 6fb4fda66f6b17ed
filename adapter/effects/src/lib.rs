//! The single calls of a Nika workflow: commands, builtins, models and MCP.
