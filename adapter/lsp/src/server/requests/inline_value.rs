//! `textDocument/inlineValue`. The client has the debugger evaluate each expression.

use lsp_types::{InlineValue, InlineValueEvaluatableExpression, InlineValueParams};

use crate::analysis::values;
use crate::server::Server;

pub(crate) fn handle(server: &Server, params: &InlineValueParams) -> Option<Vec<InlineValue>> {
    let file = server.snapshot(&params.text_document.uri)?;
    let stopped = file.text.span(params.context.stopped_location);
    let references = values::in_scope(file.workflow(), file.text.span(params.range), stopped.start);
    let values = references
        .into_iter()
        .map(|reference| InlineValueEvaluatableExpression {
            range: file.text.range(reference.span),
            expression: Some(reference.value),
        });
    Some(values.map(InlineValue::from).collect())
}
