//! `nika/semanticDocument`: the graph that `inspect` prints, and where each task is written.

use holdpoint_language::projection;
use holdpoint_protocol::Category;
use lsp_types::TextDocumentIdentifier;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::server::Server;
use crate::server::documents::Snapshot;

pub(crate) const METHOD: &str = "nika/semanticDocument";
const FORMAT: u32 = 1;

pub(crate) struct SemanticDocument(Snapshot);

/// The range of each task's id.
struct Spans<'a>(&'a Snapshot);

pub(crate) fn handle(server: &Server, params: &TextDocumentIdentifier) -> Option<SemanticDocument> {
    server.snapshot(&params.uri).map(SemanticDocument)
}

impl Serialize for SemanticDocument {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(file) = self;
        let graph = file
            .checked
            .is_valid()
            .then(|| projection::graph(file.workflow()));
        let mut document = serializer.serialize_map(None)?;
        document.serialize_entry("semantic_document_format", &FORMAT)?;
        document.serialize_entry("graph", &graph)?;
        if graph.is_none() {
            let mut errors = file.checked.errors.iter();
            let has_parsed = errors.all(|error| error.category != Category::ParseError);
            document.serialize_entry("reason", if has_parsed { "findings" } else { "parse" })?;
        }
        document.serialize_entry("spans", &Spans(file))?;
        document.end()
    }
}

impl Serialize for Spans<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(file) = self;
        let names = file.workflow().tasks.iter().map(|task| &task.name);
        serializer.collect_map(names.map(|name| (name.as_str(), file.text.range(name.span))))
    }
}
