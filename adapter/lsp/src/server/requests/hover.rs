//! `textDocument/hover`.

use lsp_types::{Hover, HoverContents, HoverParams};

use crate::analysis::{hover, runs};
use crate::server::{Server, to_lsp};

pub(crate) async fn handle(server: &Server, params: &HoverParams) -> Option<Hover> {
    let (file, offset) = server.locate(&params.text_document_position_params)?;
    let workflow = file.workflow();
    let hover::Hover {
        span,
        mut markup,
        task,
    } = hover::at(workflow, offset)?;
    if let Some(task) = task {
        let runs = server.runs_of(&file).await;
        markup = markup.then(runs::describe(workflow, &runs, &workflow[task]));
    }
    let content = to_lsp::markup(&markup, server.abilities().markdown_in_hover);
    Some(Hover {
        contents: HoverContents::Markup(content),
        range: Some(file.text.range(span)),
    })
}
