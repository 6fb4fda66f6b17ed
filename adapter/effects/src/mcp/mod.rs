//! Calls the tools of MCP servers.
use crate::{Context, Effects};
use holdpoint_protocol::{Category, Failure, call::ToolCall};
pub(crate) async fn call(
    _: &Effects,
    _: &Context,
    _: &ToolCall,
) -> Result<serde_json::Value, Failure> {
    Err(Failure::new(
        "NIKA-IMPL-001",
        Category::InternalError,
        "tools are not implemented",
    ))
}
