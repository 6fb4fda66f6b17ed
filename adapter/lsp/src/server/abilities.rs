//! What the client said that it can take.

use lsp_types::{ClientCapabilities, MarkupKind};

use super::text::Encoding;

#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub(super) struct Abilities {
    pub(super) encoding: Encoding,
    pub(super) snippets: bool,
    pub(super) markdown_in_hover: bool,
    pub(super) markdown_in_completion: bool,
    pub(super) markdown_in_signature: bool,
    pub(super) nested_symbols: bool,
    pub(super) versioned_edits: bool,
    pub(super) configuration: bool,
    pub(super) hint_refresh: bool,
    pub(super) lens_refresh: bool,
}

impl Abilities {
    pub(super) fn of(client: ClientCapabilities) -> Self {
        let offered = client.general.and_then(|it| it.position_encodings);
        let workspace = client.workspace.unwrap_or_default();
        let edits = workspace.workspace_edit.unwrap_or_default();
        let document = client.text_document.unwrap_or_default();
        let item = document
            .completion
            .and_then(|it| it.completion_item)
            .unwrap_or_default();
        let signature = document
            .signature_help
            .and_then(|it| it.signature_information);
        let symbols = document.document_symbol.unwrap_or_default();
        let has_markdown = |formats: Option<Vec<MarkupKind>>| {
            formats.is_some_and(|formats| formats.contains(&MarkupKind::Markdown))
        };
        Self {
            encoding: Encoding::choose(&offered.unwrap_or_default()),
            snippets: item.snippet_support == Some(true),
            markdown_in_hover: has_markdown(document.hover.and_then(|it| it.content_format)),
            markdown_in_completion: has_markdown(item.documentation_format),
            markdown_in_signature: has_markdown(signature.and_then(|it| it.documentation_format)),
            nested_symbols: symbols.hierarchical_document_symbol_support == Some(true),
            // Neovim names only the operations on files, which travel in the same list.
            versioned_edits: edits
                .document_changes
                .unwrap_or(edits.resource_operations.is_some()),
            configuration: workspace.configuration == Some(true),
            hint_refresh: workspace.inlay_hint.and_then(|it| it.refresh_support) == Some(true),
            lens_refresh: workspace.code_lens.and_then(|it| it.refresh_support) == Some(true),
        }
    }
}
