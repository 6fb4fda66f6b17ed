//! `textDocument/references`.

use lsp_types::{Location, ReferenceParams};

use crate::analysis::symbol::{self, Usage};
use crate::server::{Server, to_lsp};

pub(crate) async fn handle(server: &Server, params: &ReferenceParams) -> Option<Vec<Location>> {
    let (file, offset) = server.locate(&params.text_document_position)?;
    let (symbol, _) = symbol::at(file.workflow(), offset)?;
    let (home, symbol) = server.origin(file, &symbol)?;
    let occurrences = symbol::occurrences(home.workflow(), &symbol).into_iter();
    let wanted =
        occurrences.filter(|it| params.context.include_declaration || it.usage != Usage::Declares);
    let mut locations: Vec<_> = wanted.map(|it| to_lsp::location(&home, it.span)).collect();
    for caller in server.callers(&home, &symbol).await {
        let uses = symbol::uses_in_caller(&caller.workflow, &caller.calls, &symbol).into_iter();
        locations.extend(uses.map(|span| to_lsp::location(&caller.file, span)));
    }
    Some(locations)
}
