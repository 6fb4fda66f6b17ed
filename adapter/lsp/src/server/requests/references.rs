//! `textDocument/references`.

use holdpoint_language::Span;
use lsp_types::{Location, ReferenceParams};

use crate::analysis::symbol::{self, Kind, Symbol, Usage};
use crate::server::documents::{File, Snapshot};
use crate::server::{Server, to_lsp};

pub(crate) async fn handle(server: &Server, params: &ReferenceParams) -> Option<Vec<Location>> {
    let (file, offset) = server.locate(&params.text_document_position)?;
    let (symbol, _) = symbol::at(file.workflow(), offset)?;
    let (home, symbol) = origin(server, file, &symbol)?;
    let occurrences = symbol::occurrences(home.workflow(), &symbol).into_iter();
    let wanted =
        occurrences.filter(|it| params.context.include_declaration || it.usage != Usage::Declares);
    let mut locations: Vec<_> = wanted.map(|it| to_lsp::location(&home, it.span)).collect();
    for (caller, spans) in callers(server, &home, &symbol).await {
        locations.extend(
            spans
                .into_iter()
                .map(|span| to_lsp::location(&caller, span)),
        );
    }
    Some(locations)
}

/// The file that declares `symbol`, and what it is there: an argument is its child's input.
pub(super) fn origin(
    server: &Server,
    file: Snapshot,
    symbol: &Symbol,
) -> Option<(Snapshot, Symbol)> {
    let (home, declared) = symbol::origin(file.workflow(), symbol);
    if declared == *symbol {
        return Some((file, declared));
    }
    let child = server.session().documents.overlay().file(&home.path).ok()?;
    Some((server.snapshot(&child.uri)?, declared))
}

/// Where other workflows pass `symbol` as an argument, if it is an input.
pub(super) async fn callers(
    server: &Server,
    home: &File,
    symbol: &Symbol,
) -> Vec<(File, Vec<Span>)> {
    if symbol.kind != Kind::Input {
        return Vec::new();
    }
    let (callee, input) = (home.identity.clone(), symbol.name.clone());
    let found = server.search(move |workspace| workspace.arguments(&callee, &input));
    found.await.unwrap_or_default()
}
