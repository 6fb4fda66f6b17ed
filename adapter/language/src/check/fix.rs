//! Applies fixes until none is left.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Checked, Checker};
use crate::{Files, Fix, edit};

/// One fix can uncover the next, as when a list of tasks becomes a map.
const MAX_ROUNDS: usize = 32;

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
    for _ in 0..MAX_ROUNDS {
        let round = independent(choose(&checked).into_iter());
        if round.is_empty() {
            break;
        }
        let text = edit::apply(
            checked.workflow.text(),
            round.iter().flat_map(|fix| &fix.edits),
        );
        let next = rounds.check(path, text.into(), files);
        if harm(&next) > harm(&checked) {
            break;
        }
        applied.extend(round.iter().map(|fix| fix.title.clone()));
        checked = next;
    }
    Fixed { checked, applied }
}

/// What no fix may add to: lines that do not parse, and keys that are repeated.
fn harm(checked: &Checked) -> usize {
    let repeats = checked
        .errors
        .iter()
        .filter(|error| error.codes().any(|code| code == "NIKA-PARSE-017"));
    checked.workflow.document.damage().len() + repeats.count()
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
