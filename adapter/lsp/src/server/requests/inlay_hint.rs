//! `textDocument/inlayHint`.

use lsp_types::{InlayHint, InlayHintParams};

use crate::analysis::runs;
use crate::server::{Server, to_lsp};

pub(crate) async fn handle(server: &Server, params: &InlayHintParams) -> Option<Vec<InlayHint>> {
    let file = server.snapshot(&params.text_document.uri)?;
    let runs = server.runs_of(&file).await;
    let as_markdown = server.abilities().markdown_in_hover;
    let hints = runs::hints(file.workflow(), &runs, file.text.span(params.range));
    let hints = hints.into_iter().map(|hint| InlayHint {
        position: file.text.position(hint.offset),
        label: hint.label.into(),
        kind: None,
        text_edits: None,
        tooltip: Some(to_lsp::markup(&hint.tooltip, as_markdown).into()),
        padding_left: Some(true),
        padding_right: None,
        data: None,
    });
    Some(hints.collect())
}
