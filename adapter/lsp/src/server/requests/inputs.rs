//! `holdpoint/inputs`: what an editor asks for before it starts a run.

use lsp_types::TextDocumentIdentifier;
use serde::Serialize;
use tower_lsp::jsonrpc::Result;

use crate::server::Server;

#[derive(Serialize)]
pub(crate) struct Input {
    name: String,
    r#type: String,
    /// It must be given: it is required, and has no default.
    required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
}

impl Server {
    #[expect(clippy::unused_async, reason = "tower-lsp takes only async handlers")]
    pub(crate) async fn inputs(
        &self,
        params: TextDocumentIdentifier,
    ) -> Result<Option<Vec<Input>>> {
        Ok(self.snapshot(&params.uri).map(|file| {
            let inputs = file.workflow().inputs.values().map(|input| Input {
                name: input.name.value.clone(),
                r#type: input.ty.to_string(),
                required: input.must_be_given(),
                description: input.description.clone(),
            });
            inputs.collect()
        }))
    }
}
