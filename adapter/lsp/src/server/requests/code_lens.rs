//! `textDocument/codeLens`. The commands are the client's to carry out.

use lsp_types::{CodeLens, CodeLensParams, Command};
use serde_json::json;

use crate::analysis::runs::{self, Action};
use crate::server::Server;

pub(crate) async fn handle(server: &Server, params: &CodeLensParams) -> Option<Vec<CodeLens>> {
    let file = server.snapshot(&params.text_document.uri)?;
    let runs = server.runs_of(&file).await;
    let uri = &file.uri;
    let lenses = runs::lenses(file.workflow(), &runs)
        .into_iter()
        .map(|lens| {
            let (title, command, argument) = match lens.action {
                Action::Run => ("Run".to_owned(), "holdpoint.run", json!({"uri": uri})),
                Action::Debug => ("Debug".to_owned(), "holdpoint.debug", json!({"uri": uri})),
                Action::Resume(trace) => (
                    "Resume the last run".to_owned(),
                    "holdpoint.resume",
                    json!({"uri": uri, "trace": trace.to_string_lossy()}),
                ),
                Action::ResumeAt(gate) => (
                    format!("Resume at this gate ({})", gate.digest.short()),
                    "holdpoint.resume",
                    json!({
                        "uri": uri,
                        "trace": gate.trace.to_string_lossy(),
                        "task": gate.task,
                        "digest": gate.digest,
                    }),
                ),
            };
            CodeLens {
                range: file.text.range(lens.span),
                command: Some(Command::new(
                    title,
                    command.to_owned(),
                    Some(vec![argument]),
                )),
                data: None,
            }
        });
    Some(lenses.collect())
}
