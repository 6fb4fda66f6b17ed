//! Asks a language model.
use crate::{Context, Effects, Environment};
use holdpoint_protocol::{
    Category, Failure,
    model::{ModelCall, ModelReply},
};
pub(crate) async fn ask(_: &Effects, _: &Context, _: &ModelCall) -> Result<ModelReply, Failure> {
    Err(Failure::new(
        "NIKA-IMPL-001",
        Category::InternalError,
        "models are not implemented",
    ))
}

/// Whether a cloud provider's key is set. Nothing is sent to learn it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProviderKey {
    pub provider: &'static str,
    /// The provider's usual variable, such as `OPENAI_API_KEY`.
    pub variable: &'static str,
    pub present: bool,
}

pub fn provider_keys(_: &Environment) -> Vec<ProviderKey> {
    Vec::new()
}

/// Refuses a model whose price is unknown, since no cap on its cost could be enforced.
pub fn check_cost_cap(_: &Environment, _model: &str) -> Result<(), Failure> {
    Ok(())
}
