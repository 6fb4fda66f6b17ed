//! `textDocument/documentSymbol`.

use lsp_types::{DocumentSymbol, DocumentSymbolParams, DocumentSymbolResponse};

use crate::analysis::outline::{self, Item};
use crate::server::text::Text;
use crate::server::{Server, to_lsp};

pub(crate) fn handle(
    server: &Server,
    params: &DocumentSymbolParams,
) -> Option<DocumentSymbolResponse> {
    let file = server.snapshot(&params.text_document.uri)?;
    let items = outline::of(file.workflow());
    if server.abilities().nested_symbols {
        return Some(nested(&file.text, items).into());
    }
    let mut flat = Vec::new();
    for item in &items {
        flat.push(to_lsp::symbol(&file, item, item.span, None));
        let children = item.children.iter();
        flat.extend(
            children.map(|child| to_lsp::symbol(&file, child, child.span, Some(item.name))),
        );
    }
    Some(flat.into())
}

#[expect(deprecated, reason = "the struct has no default")]
fn nested(text: &Text, items: Vec<Item>) -> Vec<DocumentSymbol> {
    let symbols = items.into_iter().map(|item| DocumentSymbol {
        name: item.name.value.clone(),
        detail: item.detail,
        kind: to_lsp::symbol_kind(item.kind),
        tags: None,
        deprecated: None,
        range: text.range(item.span),
        selection_range: text.range(item.name.span),
        children: (!item.children.is_empty()).then(|| nested(text, item.children)),
    });
    symbols.collect()
}
