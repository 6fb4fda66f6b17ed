//! `textDocument/prepareRename` and `textDocument/rename`.

use holdpoint_language::Edit;
use lsp_types::{PrepareRenameResponse, RenameParams, TextDocumentPositionParams, WorkspaceEdit};
use tower_lsp::jsonrpc::{Error, Result};

use super::references::{callers, origin};
use crate::analysis::rename;
use crate::server::{Server, to_lsp};

pub(crate) fn prepare(
    server: &Server,
    params: &TextDocumentPositionParams,
) -> Option<PrepareRenameResponse> {
    let (file, offset) = server.locate(params)?;
    let (_, span) = rename::target(file.workflow(), offset)?;
    Some(PrepareRenameResponse::Range(file.text.range(span)))
}

pub(crate) async fn handle(
    server: &Server,
    params: &RenameParams,
) -> Result<Option<WorkspaceEdit>> {
    let target = server
        .locate(&params.text_document_position)
        .and_then(|(file, offset)| {
            let (symbol, _) = rename::target(file.workflow(), offset)?;
            origin(server, file, &symbol)
        });
    let Some((home, symbol)) = target else {
        return Ok(None);
    };
    let name = &params.new_name;
    let own = rename::edits(home.workflow(), &symbol, name)
        .map_err(|refusal| Error::invalid_params(refusal.to_string()))?;
    let mut files = vec![((*home).clone(), own)];
    for (caller, spans) in callers(server, &home, &symbol).await {
        files.push((
            caller,
            spans
                .into_iter()
                .map(|span| Edit::replace(span, name))
                .collect(),
        ));
    }
    let files = files.iter().map(|(file, edits)| (file, edits.as_slice()));
    Ok(Some(to_lsp::workspace_edit(server.abilities(), files)))
}
