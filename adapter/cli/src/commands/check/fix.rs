//! `check --fix`: works out edits, previews them, and applies them on consent.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use holdpoint_language::{Checked, Disk, Edit, Fix, edit};
use holdpoint_store::{Change, ChangeSet};

use super::{is_stdin, load};
use crate::exit::Usage;
use crate::render::{BAD, BOLD, GOOD, Inert, InertLines};

/// One fix can uncover or get in the way of another, so they are made in rounds, up to this many.
const MAX_ROUNDS: usize = 32;
const MAX_ANSWER_BYTES: u64 = 256;

/// A leak is more often a mistake than a wish, so letting a secret out is never done in bulk.
const LEAKS: [&str; 2] = ["NIKA-SEC-006", "NIKA-SEC-007"];

/// Shows the edits for `files`, and applies them if the person agrees.
pub(super) fn offer(files: &[PathBuf], agreed: bool, stdout_is_json: bool) -> anyhow::Result<()> {
    if files.iter().any(|path| is_stdin(path)) {
        return Err(Usage("`--fix` edits files, so it cannot take `-`".into()).into());
    }
    let (mut changes, mut preview) = (ChangeSet::default(), String::new());
    // A file that cannot be read is reported by the check that follows.
    for checked in files.iter().filter_map(|path| load(path).ok()) {
        let (path, before) = (
            checked.workflow.path.clone(),
            checked.workflow.text().to_owned(),
        );
        let (after, titles) = mend(checked);
        if after != before {
            let change = Change {
                path,
                before: Some(before.into()),
                after: Some(after.into()),
            };
            preview.extend(change.diff().lines().map(colour));
            preview.extend(
                titles
                    .iter()
                    .map(|title| format!("{BOLD}fix{BOLD:#}: {}\n", Inert(title))),
            );
            changes.push(change);
        }
    }
    let mut out: Box<dyn Write> = if stdout_is_json {
        Box::new(anstream::stderr())
    } else {
        Box::new(anstream::stdout())
    };
    if changes.is_empty() {
        return Ok(writeln!(out, "nothing is pending: no finding has a fix")?);
    }
    out.write_all(preview.as_bytes())?;
    if agreed || ask(&mut out)? {
        changes.apply()?;
        writeln!(out, "applied\n")?;
    } else {
        writeln!(out, "nothing was applied; `--yes` applies without asking\n")?;
    }
    Ok(())
}

pub(super) fn can_mend(checked: &Checked) -> bool {
    best_fixes(checked).next().is_some()
}

fn ask(out: &mut dyn Write) -> io::Result<bool> {
    write!(out, "Apply these changes? [y/N] ")?;
    out.flush()?;
    let mut answer = String::new();
    io::stdin()
        .lock()
        .take(MAX_ANSWER_BYTES)
        .read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// The text with every fix made, and the title of each.
fn mend(mut checked: Checked) -> (String, Vec<String>) {
    let is_yaml = |checked: &Checked| {
        checked
            .errors
            .iter()
            .all(|error| error.code != "NIKA-PARSE-001")
    };
    let mut titles = Vec::new();
    for _ in 0..MAX_ROUNDS {
        // Guesses wait until the sure fixes are made, which may leave nothing to guess at.
        let has_safe = best_fixes(&checked).any(|fix| fix.safe);
        let fixes = apart(best_fixes(&checked).filter(|fix| fix.safe == has_safe));
        let text = edit::apply(
            checked.workflow.text(),
            fixes.iter().flat_map(|fix| &fix.edits),
        );
        if text == checked.workflow.text() {
            break;
        }
        let mended = holdpoint_language::check(&checked.workflow.path, &text, &Disk);
        if is_yaml(&checked) && !is_yaml(&mended) {
            break;
        }
        titles.extend(fixes.iter().map(|fix| fix.title.clone()));
        checked = mended;
    }
    (checked.workflow.text().to_owned(), titles)
}

fn best_fixes(checked: &Checked) -> impl Iterator<Item = &Fix> {
    let errors = checked
        .errors
        .iter()
        .filter(|error| !LEAKS.contains(&error.code));
    let lints = checked
        .lints
        .iter()
        .filter_map(|lint| lint.fixes.first().filter(|fix| fix.safe));
    errors.filter_map(|error| error.fixes.first()).chain(lints)
}

/// The fixes whose edits do not touch those of an earlier one.
fn apart<'a>(fixes: impl Iterator<Item = &'a Fix>) -> Vec<&'a Fix> {
    let mut taken: BTreeMap<usize, usize> = BTreeMap::new();
    let is_apart = |fix: &&Fix| {
        let touches = |edit: &Edit| {
            taken
                .range(..=edit.span.end)
                .next_back()
                .is_some_and(|(_, &end)| end >= edit.span.start)
        };
        let is_apart = !fix.edits.iter().any(touches);
        if is_apart {
            taken.extend(
                fix.edits
                    .iter()
                    .map(|edit| (edit.span.start, edit.span.end)),
            );
        }
        is_apart
    };
    fixes.filter(is_apart).collect()
}

fn colour(line: &str) -> String {
    let style = match line.chars().next() {
        Some('+') => GOOD,
        Some('-') => BAD,
        _ => anstyle::Style::new(),
    };
    format!("{style}{}{style:#}\n", InertLines(line))
}
