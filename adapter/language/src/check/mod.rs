//! The whole static check of a workflow and of the files that it names.

use std::path::Path;
use std::sync::Arc;

use crate::{Diagnostic, Files, Source, Workflow};

/// A workflow and everything that was found in it.
#[derive(Clone, Debug)]
pub struct Checked {
    pub workflow: Arc<Workflow>,
    /// The errors, in source order. Those of a child are reported at the task that calls it.
    pub errors: Vec<Diagnostic>,
    /// Advice that never makes a workflow invalid.
    pub lints: Vec<Diagnostic>,
    /// The workflow's own text, then every file that was read for it or for its children.
    pub sources: Vec<Source>,
}

impl Checked {
    pub fn is_valid(&self) -> bool {
        self.errors.is_empty()
    }
}

/// Checks `text`, the workflow at `path`, and reads from `files` whatever it names.
pub fn check(_path: &Path, _text: &str, _files: &dyn Files) -> Checked {
    todo!()
}

/// Builds the model and its graph, reading no file and applying no law.
pub fn parse(_text: &str) -> (Workflow, Vec<Diagnostic>) {
    todo!()
}
