//! `textDocument/prepareRename` and `textDocument/rename`.

use lsp_types::{PrepareRenameResponse, RenameParams, TextDocumentPositionParams, WorkspaceEdit};
use tower_lsp::jsonrpc::{Error, Result};

use crate::analysis::rename::{self, Refusal};
use crate::server::documents::File;
use crate::server::{Server, to_lsp, workspace};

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
            server.origin(file, &symbol)
        });
    let Some((home, symbol)) = target else {
        return Ok(None);
    };
    let name = &params.new_name;
    let refuse = |file: &File, refusal: Refusal| {
        Error::invalid_params(
            if file.uri == params.text_document_position.text_document.uri {
                refusal.to_string()
            } else {
                format!("in {}: {refusal}", server.name_of(file))
            },
        )
    };
    let own = rename::edits(home.workflow(), &symbol, name).map_err(|it| refuse(&home, it))?;
    let mut files = vec![((*home).clone(), own)];
    for caller in server.callers(&home, &symbol).await {
        let names_it = |text: &str| workspace::names(&caller.file, text, &home.identity);
        let edits =
            rename::edits_in_caller(&caller.workflow, &caller.calls, names_it, &symbol, name)
                .map_err(|it| refuse(&caller.file, it))?;
        if !edits.is_empty() {
            files.push((caller.file, edits));
        }
    }
    let files = files.iter().map(|(file, edits)| (file, edits.as_slice()));
    Ok(Some(to_lsp::workspace_edit(server.abilities(), files)))
}
