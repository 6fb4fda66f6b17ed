//! Reports what is found inside a prompt or schema file at the place that names the file.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::beside;
use crate::{Diagnostic, Name, Source};

/// How many faults of one kind are reported from inside one file. Past that, each place that names
/// the file reports only its first.
pub(super) const MAX_INSIDE: usize = 20;

/// The faulty files so far: one copy of each, and how many of its faults have been reported.
#[derive(Default)]
pub(super) struct Inside(FxHashMap<PathBuf, (Source, usize)>);

impl Inside {
    /// Takes from `faults` in `text`, the file that `workflow` names as `written`, those to report.
    pub(super) fn report(
        &mut self,
        workflow: &Path,
        written: &Name,
        text: &str,
        faults: impl IntoIterator<Item = Diagnostic>,
    ) -> Vec<Diagnostic> {
        let mut faults = faults.into_iter();
        let Some(first) = faults.next() else {
            return Vec::new();
        };
        let entry = self.0.entry(beside(workflow, written));
        let (file, reported) = entry.or_insert_with_key(|path| {
            let (path, text) = (path.clone(), text.into());
            (Source { path, text }, 0)
        });
        let more = faults.take(MAX_INSIDE.saturating_sub(*reported + 1));
        let findings: Vec<_> = std::iter::once(first)
            .chain(more)
            .map(|fault| fault.found_in(file).reported_at(written))
            .collect();
        *reported += findings.len();
        findings
    }
}
