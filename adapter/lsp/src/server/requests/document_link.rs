//! `textDocument/documentLink`.

use lsp_types::{DocumentLink, DocumentLinkParams, Url};

use crate::analysis::links::{self, Target};
use crate::server::Server;

pub(crate) fn handle(server: &Server, params: &DocumentLinkParams) -> Option<Vec<DocumentLink>> {
    let file = server.snapshot(&params.text_document.uri)?;
    let workflow = file.workflow();
    let links = workflow
        .tasks
        .iter()
        .flat_map(|task| links::in_task(workflow, task));
    let links = links.filter_map(|link| {
        let target = match link.target {
            Target::File(path) => Url::from_file_path(path).ok()?,
            Target::Page(address) => address.parse().ok()?,
        };
        Some(DocumentLink {
            range: file.text.range(link.span),
            target: Some(target),
            tooltip: None,
            data: None,
        })
    });
    Some(links.collect())
}
