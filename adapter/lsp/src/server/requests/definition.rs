//! `textDocument/definition`.

use std::path::Path;

use holdpoint_language::Span;
use lsp_types::{GotoDefinitionParams, GotoDefinitionResponse};

use crate::analysis::definition::{self, Definition};
use crate::server::{Server, to_lsp};

pub(crate) fn handle(
    server: &Server,
    params: &GotoDefinitionParams,
) -> Option<GotoDefinitionResponse> {
    let (file, offset) = server.locate(&params.text_document_position_params)?;
    let elsewhere = |path: &Path, span: Span| {
        let target = server.session().documents.overlay().file(path).ok()?;
        Some(vec![to_lsp::location(&target, span)])
    };
    let locations = match definition::at(file.workflow(), offset)? {
        Definition::Here(spans) => spans
            .into_iter()
            .map(|it| to_lsp::location(&file, it))
            .collect(),
        Definition::Elsewhere(path, span) => elsewhere(&path, span)?,
    };
    Some(locations.into())
}
