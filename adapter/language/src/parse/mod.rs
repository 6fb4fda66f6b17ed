//! Reads the YAML tree into the model, reporting whatever has the wrong shape.
//!
//! Nothing here resolves a name or reads a file.

mod authority;
mod envelope;
mod migrate;
mod policy;
mod reader;
mod task;
mod verb;

pub(crate) use verb::read_schema;

use self::reader::Reader;
use crate::{Diagnostic, Workflow, yaml};

pub(crate) fn read(text: &str) -> (Workflow, Vec<Diagnostic>) {
    let (document, findings) = yaml::parse(text);
    let mut reader = Reader::new(findings);
    let workflow = reader.workflow(&document);
    (
        Workflow {
            document,
            ..workflow
        },
        reader.findings,
    )
}
