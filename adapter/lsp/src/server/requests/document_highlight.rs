//! `textDocument/documentHighlight`.

use lsp_types::{DocumentHighlight, DocumentHighlightKind, DocumentHighlightParams};

use crate::analysis::symbol::{self, Usage};
use crate::server::Server;

pub(crate) fn handle(
    server: &Server,
    params: &DocumentHighlightParams,
) -> Option<Vec<DocumentHighlight>> {
    let (file, offset) = server.locate(&params.text_document_position_params)?;
    let (symbol, _) = symbol::at(file.workflow(), offset)?;
    let occurrences = symbol::occurrences(file.workflow(), &symbol).into_iter();
    let highlights = occurrences.map(|occurrence| DocumentHighlight {
        range: file.text.range(occurrence.span),
        kind: Some(match occurrence.usage {
            Usage::Declares => DocumentHighlightKind::WRITE,
            Usage::Reads | Usage::ReadsInFile => DocumentHighlightKind::READ,
        }),
    });
    Some(highlights.collect())
}
