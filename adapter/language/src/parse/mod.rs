//! Reads the YAML tree into the model, reporting whatever has the wrong shape.
//!
//! Nothing here resolves a name or reads a file.

mod authority;
mod envelope;
mod keys;
mod migrate;
mod policy;
mod reader;
mod task;
mod verb;

pub(crate) use verb::read_schema;

use self::reader::Reader;
use crate::yaml::Document;
use crate::{Diagnostic, Workflow};

/// With more errors than this in the YAML itself, the file is not read as a workflow.
const MAX_YAML_ERRORS: usize = 1_000;

/// Takes what [`yaml::parse`](crate::yaml::parse) gives.
pub(crate) fn read(
    (document, findings): (Document, Vec<Diagnostic>),
) -> (Workflow, Vec<Diagnostic>) {
    let is_readable = findings.len() <= MAX_YAML_ERRORS;
    let mut reader = Reader::new(findings);
    let workflow = if is_readable {
        reader.workflow(&document)
    } else {
        Workflow::default()
    };
    (
        Workflow {
            document: document.into(),
            ..workflow
        },
        reader.findings,
    )
}
