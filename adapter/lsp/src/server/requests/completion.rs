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
    // Brackets replace the dot. Neovim takes one range for a whole list, so then every item does.
    let has_brackets = found.items.iter().any(|it| it.bracketed.is_some());
    let start = found.span.start - usize::from(has_brackets);
    let range = file.text.range(Span::new(start, found.span.end));
    let usable = found
        .items
        .into_iter()
        .filter(|it| abilities.snippets || it.kind != Kind::Template);
    let items = usable.enumerate().map(|(rank, suggestion)| {
        let snippet = suggestion.snippet.filter(|_| abilities.snippets);
        let is_snippet = snippet.is_some();
        let mut text = snippet
            .or(suggestion.text)
            .unwrap_or_else(|| suggestion.label.clone());
        if has_brackets && suggestion.bracketed.is_none() {
            text.insert(0, '.');
        }
        let name = suggestion.bracketed.as_ref().unwrap_or(&suggestion.label);
        CompletionItem {
            filter_text: has_brackets.then(|| format!(".{name}")),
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
