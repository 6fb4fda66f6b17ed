//! `workspace/symbol`.

use holdpoint_language::Workflow;
use lsp_types::{SymbolInformation, WorkspaceSymbolParams};

use crate::analysis::{is_match, outline};
use crate::server::documents::File;
use crate::server::{Server, to_lsp};

/// The most symbols in one answer. Editors ask again as the query grows.
const MAX_SYMBOLS: usize = 1_000;

pub(crate) async fn handle(
    server: &Server,
    params: &WorkspaceSymbolParams,
) -> Option<Vec<SymbolInformation>> {
    let query = params.query.clone();
    let found = server.search(move |workspace| {
        let symbols = workspace
            .files()
            .flat_map(|file| matching(&file, &workspace.workflow(&file), &query));
        symbols.take(MAX_SYMBOLS).collect()
    });
    found.await
}

fn matching(file: &File, workflow: &Workflow, query: &str) -> Vec<SymbolInformation> {
    let items = outline::of(workflow);
    let items = items.iter().filter(|item| is_match(query, item.name));
    items
        .map(|item| to_lsp::symbol(file, item, item.name.span, Some(&workflow.name)))
        .collect()
}
