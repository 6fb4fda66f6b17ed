//! `textDocument/selectionRange`.

use holdpoint_language::Span;
use lsp_types::{SelectionRange, SelectionRangeParams};

use crate::analysis::structure;
use crate::server::Server;

pub(crate) fn handle(
    server: &Server,
    params: &SelectionRangeParams,
) -> Option<Vec<SelectionRange>> {
    let file = server.snapshot(&params.text_document.uri)?;
    let nest = |parent: Option<SelectionRange>, span| SelectionRange {
        range: file.text.range(span),
        parent: parent.map(Box::new),
    };
    let selections = params.positions.iter().map(|&position| {
        let offset = file.text.offset(position);
        let spans = structure::enclosing(file.workflow(), offset).into_iter();
        let innermost = spans.fold(None, |parent, span| Some(nest(parent, span)));
        innermost.unwrap_or_else(|| nest(None, Span::at(offset)))
    });
    Some(selections.collect())
}
