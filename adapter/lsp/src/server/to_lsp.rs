//! Conversions that several requests share.

use holdpoint_language::{Edit, Span};
use lsp_types::{
    DocumentChanges, Documentation, Location, MarkupContent, MarkupKind, OneOf,
    OptionalVersionedTextDocumentIdentifier, SymbolInformation, SymbolKind, TextDocumentEdit,
    TextEdit, WorkspaceEdit,
};

use super::abilities::Abilities;
use super::documents::File;
use crate::analysis::markup::Markup;
use crate::analysis::outline::Item;
use crate::analysis::symbol::Kind;

pub(super) fn location(file: &File, span: Span) -> Location {
    Location::new(file.uri.clone(), file.text.range(span))
}

pub(super) fn markup(markup: &Markup, as_markdown: bool) -> MarkupContent {
    let (kind, value) = if as_markdown {
        (MarkupKind::Markdown, markup.to_markdown())
    } else {
        (MarkupKind::PlainText, markup.to_plain())
    };
    MarkupContent { kind, value }
}

pub(super) fn documentation(doc: &Markup, as_markdown: bool) -> Option<Documentation> {
    (!doc.is_empty()).then(|| Documentation::MarkupContent(markup(doc, as_markdown)))
}

/// Each file's edits carry the version that they were made for, if the client can check it.
pub(super) fn workspace_edit<'a>(
    abilities: Abilities,
    files: impl IntoIterator<Item = (&'a File, &'a [Edit])>,
) -> WorkspaceEdit {
    let converted = files.into_iter().map(|(file, edits)| {
        let convert = |edit: &Edit| TextEdit::new(file.text.range(edit.span), edit.text.clone());
        (file, edits.iter().map(convert).collect::<Vec<_>>())
    });
    if !abilities.versioned_edits {
        return WorkspaceEdit::new(
            converted
                .map(|(file, edits)| (file.uri.clone(), edits))
                .collect(),
        );
    }
    let versioned = converted.map(|(file, edits)| TextDocumentEdit {
        text_document: OptionalVersionedTextDocumentIdentifier {
            uri: file.uri.clone(),
            version: file.version,
        },
        edits: edits.into_iter().map(OneOf::Left).collect(),
    });
    WorkspaceEdit {
        document_changes: Some(DocumentChanges::Edits(versioned.collect())),
        ..WorkspaceEdit::default()
    }
}

pub(super) fn symbol_kind(kind: Kind) -> SymbolKind {
    match kind {
        Kind::Task => SymbolKind::FUNCTION,
        Kind::Group => SymbolKind::ARRAY,
        Kind::Constant => SymbolKind::CONSTANT,
        Kind::Secret => SymbolKind::KEY,
        Kind::Output | Kind::Extract(_) | Kind::Returned(_) => SymbolKind::FIELD,
        Kind::Input | Kind::Argument(_) => SymbolKind::PROPERTY,
        Kind::Binding(_) => SymbolKind::VARIABLE,
    }
}

#[expect(deprecated, reason = "the struct has no default")]
pub(super) fn symbol(
    file: &File,
    item: &Item,
    span: Span,
    container: Option<&str>,
) -> SymbolInformation {
    SymbolInformation {
        name: item.name.value.clone(),
        kind: symbol_kind(item.kind),
        tags: None,
        deprecated: None,
        location: location(file, span),
        container_name: container.map(str::to_owned),
    }
}
