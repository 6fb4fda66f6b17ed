//! `textDocument/completion`.

use holdpoint_language::Span;
use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionParams, CompletionResponse,
    InsertTextFormat, InsertTextMode, TextEdit,
};

use crate::analysis::completion::{self, Kind};
use crate::server::{Server, to_lsp, workspace};

pub(crate) fn handle(server: &Server, params: &CompletionParams) -> Option<CompletionResponse> {
    let (file, offset) = server.locate(&params.text_document_position)?;
    let abilities = server.abilities();
    let found = completion::at(file.workflow(), offset, workspace::list).unwrap_or_default();
    let usable = found
        .items
        .into_iter()
        .filter(|it| abilities.snippets || it.kind != Kind::Template);
    let items = usable.enumerate().map(|(rank, suggestion)| {
        let snippet = suggestion.snippet.filter(|_| abilities.snippets);
        let is_snippet = snippet.is_some();
        let text = snippet
            .or(suggestion.text)
            .unwrap_or_else(|| suggestion.label.clone());
        let dot = usize::from(suggestion.bracketed.is_some());
        let range = file
            .text
            .range(Span::new(found.span.start - dot, found.span.end));
        CompletionItem {
            filter_text: suggestion.bracketed.map(|name| format!(".{name}")),
            label: suggestion.label,
            kind: Some(kind(suggestion.kind)),
            detail: suggestion.detail,
            documentation: to_lsp::documentation(&suggestion.doc, abilities.markdown_in_completion),
            sort_text: Some(format!("{rank:04}")),
            insert_text_format: is_snippet.then_some(InsertTextFormat::SNIPPET),
            insert_text_mode: is_snippet.then_some(InsertTextMode::ADJUST_INDENTATION),
            text_edit: Some(TextEdit::new(range, text).into()),
            ..CompletionItem::default()
        }
    });
    Some(CompletionResponse::List(CompletionList {
        is_incomplete: found.is_partial,
        items: items.collect(),
    }))
}

fn kind(kind: Kind) -> CompletionItemKind {
    match kind {
        Kind::Key => CompletionItemKind::PROPERTY,
        Kind::Task => CompletionItemKind::REFERENCE,
        Kind::Tool | Kind::Function => CompletionItemKind::FUNCTION,
        Kind::Word => CompletionItemKind::ENUM_MEMBER,
        Kind::Type => CompletionItemKind::CLASS,
        Kind::Namespace => CompletionItemKind::MODULE,
        Kind::Variable => CompletionItemKind::VARIABLE,
        Kind::Field => CompletionItemKind::FIELD,
        Kind::File => CompletionItemKind::FILE,
        Kind::Folder => CompletionItemKind::FOLDER,
        Kind::Template => CompletionItemKind::SNIPPET,
    }
}
