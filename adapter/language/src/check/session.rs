//! One check of a workflow and all that it calls, in which each file is read and checked once.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::attachments::offer_permits;
use super::compose::Callee;
use crate::files::normalize;
use crate::laws::survey::Survey;
use crate::yaml::{self, Document};
use crate::{Diagnostic, Files, Source, Workflow};

/// The most files that one check reads.
const MAX_FILES: usize = 1_000;
/// The most bytes that those files hold.
const MAX_BYTES: usize = 32 << 20;

/// The YAML of each workflow of a check.
pub(super) type Trees = FxHashMap<PathBuf, Arc<Document>>;

pub(super) struct Session<'a> {
    pub(super) files: &'a dyn Files,
    /// The folder of the workflow that the check began with.
    pub(super) home: PathBuf,
    /// The workflows being checked, each called by the one before.
    pub(super) stack: Vec<PathBuf>,
    pub(super) callees: FxHashMap<PathBuf, Arc<Callee>>,
    /// Those of the check before, each until its file is parsed again.
    earlier: Trees,
    pub(super) trees: Trees,
    sources: IndexMap<PathBuf, Arc<str>>,
    bytes: usize,
}

impl<'a> Session<'a> {
    pub(super) fn new(path: &Path, files: &'a dyn Files, earlier: Trees) -> Self {
        Self {
            files,
            home: beside(path, ""),
            stack: Vec::new(),
            callees: FxHashMap::default(),
            earlier,
            trees: Trees::default(),
            sources: IndexMap::new(),
            bytes: 0,
        }
    }

    /// The workflow and its errors. Advice is gathered only if there are `lints` to add it to.
    pub(super) fn check(
        &mut self,
        path: &Path,
        text: Arc<str>,
        lints: Option<&mut Vec<Diagnostic>>,
    ) -> (Workflow, Vec<Diagnostic>) {
        let parsed = yaml::reparse(text, self.earlier.remove(path).as_deref());
        let (mut workflow, mut findings) = crate::parse::read(parsed);
        self.trees
            .insert(path.to_owned(), Arc::clone(&workflow.document));
        path.clone_into(&mut workflow.path);
        let denials = self.attach(&mut workflow, &mut findings);
        self.stack.push(normalize(path));
        self.load_children(&mut workflow, &mut findings);
        self.stack.pop();
        offer_permits(&workflow, denials, &mut findings);
        super::resolve(&mut workflow, &mut findings);
        let survey = Survey::of(&workflow);
        crate::laws::check(&survey, &mut findings);
        super::tidy(&workflow, &mut findings);
        if let Some(lints) = lints {
            crate::lints::check(&survey, &findings, lints);
        }
        (workflow, findings)
    }

    pub(super) fn read(&mut self, path: &Path) -> io::Result<Arc<str>> {
        if let Some(text) = self.sources.get(path) {
            return Ok(Arc::clone(text));
        }
        if self.sources.len() >= MAX_FILES || self.bytes >= MAX_BYTES {
            let limit = format!(
                "a workflow and its children name at most {MAX_FILES} files, of {} MiB in all",
                MAX_BYTES >> 20
            );
            return Err(io::Error::other(limit));
        }
        let text = Arc::<str>::from(self.files.read(path)?);
        self.bytes += text.len();
        self.sources.insert(path.to_owned(), Arc::clone(&text));
        Ok(text)
    }

    pub(super) fn into_sources(self) -> impl Iterator<Item = Source> {
        self.sources
            .into_iter()
            .map(|(path, text)| Source { path, text })
    }
}

/// The file that the workflow at `workflow` means by `written`.
pub fn beside(workflow: &Path, written: &str) -> PathBuf {
    normalize(&workflow.parent().unwrap_or(workflow).join(written))
}

/// Why a file could not be read, to end a sentence.
pub(super) fn reason(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "there is no such file".to_owned(),
        io::ErrorKind::InvalidData => "it is not UTF-8 text".to_owned(),
        _ => error.to_string(),
    }
}
