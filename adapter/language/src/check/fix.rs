//! Applies fixes until none is left.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Checked, Checker};
use crate::{Diagnostic, Files, Fix, edit};

/// One fix can uncover the next, as when a list of tasks becomes a map.
const MAX_ROUNDS: usize = 32;
/// How many times a set of fixes that does harm is halved, since each half costs a check.
const MAX_SPLITS: usize = 128;

/// A workflow after its fixes.
#[derive(Clone, Debug)]
pub struct Fixed {
    /// The check of the new text, which is `checked.workflow.text()`.
    pub checked: Checked,
    /// The title of each fix that was made.
    pub applied: Vec<String>,
}

impl Checked {
    /// For each error that has one, the fix that may be made without asking.
    pub fn safe_fixes(&self) -> Vec<&Fix> {
        let safe = self
            .errors
            .iter()
            .filter_map(|error| error.fixes.iter().find(|fix| fix.safe));
        safe.collect()
    }
}

/// Makes the fixes that `choose` picks, such as [`Checked::safe_fixes`], checking again after each round.
pub fn fix(
    path: &Path,
    text: &str,
    files: &dyn Files,
    choose: impl Fn(&Checked) -> Vec<&Fix>,
) -> Fixed {
    let mut rounds = Checker::default();
    let mut checked = rounds.check(path, text.into(), files);
    let mut applied = Vec::new();
    let mut splits = 0;
    for _ in 0..MAX_ROUNDS {
        let round = independent(choose(&checked).into_iter());
        let (mut kept, mut latest) = (Vec::<&Fix>::new(), None);
        // Fixes that are each sound can do harm together, as when two tasks read each other.
        let mut pending = vec![round.as_slice()];
        while let Some(trial) = pending.pop().filter(|trial| !trial.is_empty()) {
            let edits = kept.iter().chain(trial).flat_map(|fix| &fix.edits);
            let text = edit::apply(checked.workflow.text(), edits);
            let next = rounds.check(path, text.into(), files);
            if harm(&next) <= harm(&checked) {
                kept.extend(trial);
                latest = Some(next);
            } else if trial.len() > 1 && splits < MAX_SPLITS {
                let (first, second) = trial.split_at(trial.len() / 2);
                pending.extend([second, first]);
                splits += 1;
            }
        }
        let Some(next) = latest else {
            break;
        };
        applied.extend(kept.iter().map(|fix| fix.title.clone()));
        checked = next;
    }
    Fixed { checked, applied }
}

/// What no fix may add to: lines that do not parse, keys that are repeated, and cycles.
fn harm(checked: &Checked) -> usize {
    let codes = checked.errors.iter().flat_map(Diagnostic::codes);
    let harmful = codes.filter(|&code| matches!(code, "NIKA-PARSE-017" | "NIKA-DAG-001"));
    checked.workflow.document.damage().len() + harmful.count()
}

/// The fixes that touch none before them. The others are offered again in the next round.
fn independent<'a>(fixes: impl Iterator<Item = &'a Fix>) -> Vec<&'a Fix> {
    let mut claimed: BTreeMap<usize, usize> = BTreeMap::new();
    let claims = |fix: &&Fix| {
        let spans = || fix.edits.iter().map(|edit| edit.span);
        let is_free = spans().all(|span| {
            claimed
                .range(..=span.end)
                .next_back()
                .is_none_or(|(_, &end)| end < span.start)
        });
        if is_free {
            claimed.extend(spans().map(|span| (span.start, span.end)));
        }
        is_free
    };
    fixes.filter(claims).collect()
}
