//! `textDocument/foldingRange`.

use lsp_types::{FoldingRange, FoldingRangeParams};

use crate::analysis::structure;
use crate::server::Server;

pub(crate) fn handle(server: &Server, params: &FoldingRangeParams) -> Option<Vec<FoldingRange>> {
    let file = server.snapshot(&params.text_document.uri)?;
    let folds = structure::folds(file.workflow()).map(|span| FoldingRange {
        start_line: file.text.position(span.start).line,
        end_line: file.text.position(span.end).line,
        ..FoldingRange::default()
    });
    let mut folds: Vec<_> = folds
        .filter(|fold| fold.start_line < fold.end_line)
        .collect();
    // A line starts one fold at most, and the sort keeps the outer one first.
    folds.sort_by_key(|fold| fold.start_line);
    folds.dedup_by_key(|fold| fold.start_line);
    Some(folds)
}
