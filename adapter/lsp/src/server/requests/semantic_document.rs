//! `nika/semanticDocument`: the graph that `inspect` prints, and where each task is written.

use holdpoint_language::projection;
use holdpoint_protocol::Category;
use lsp_types::TextDocumentIdentifier;
use serde_json::{Map, Value, json};
use tower_lsp::jsonrpc::Result;

use crate::server::Server;

const FORMAT: u32 = 1;

impl Server {
    #[expect(clippy::unused_async, reason = "tower-lsp takes only async handlers")]
    pub(crate) async fn semantic_document(
        &self,
        params: TextDocumentIdentifier,
    ) -> Result<Option<Value>> {
        let Some(file) = self.snapshot(&params.uri) else {
            return Ok(None);
        };
        let workflow = file.workflow();
        let mut document = json!({"semantic_document_format": FORMAT, "graph": null});
        if file.checked.is_valid() {
            document["graph"] = json!(projection::graph(workflow));
        } else {
            let mut errors = file.checked.errors.iter();
            let has_parsed = errors.all(|error| error.category != Category::ParseError);
            document["reason"] = json!(if has_parsed { "findings" } else { "parse" });
        }
        let tasks = workflow.tasks.iter();
        let spans = tasks.map(|task| {
            (
                task.name.value.clone(),
                json!(file.text.range(task.name.span)),
            )
        });
        document["spans"] = spans.collect::<Map<_, _>>().into();
        Ok(Some(document))
    }
}
