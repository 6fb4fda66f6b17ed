//! Runs one process.
use crate::{Context, Setup};
use holdpoint_protocol::{Category, Failure, call::CommandCall};
pub(crate) async fn run(
    _: &Setup,
    _: &Context,
    _: &CommandCall,
) -> Result<serde_json::Value, Failure> {
    Err(Failure::new(
        "NIKA-IMPL-001",
        Category::InternalError,
        "commands are not implemented",
    ))
}
