//! `check --fix`: works out edits, previews them, and applies them on consent.

use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use holdpoint_language::{Checked, Disk, Files, Fix};
use holdpoint_protocol::reply::Reply;
use holdpoint_store::{Change, ChangeSet, Pending};

use super::{is_stdin, load};
use crate::exit::Usage;
use crate::render::{BAD, BOLD, GOOD, Inert, InertLines};

const MAX_ANSWER_BYTES: u64 = 256;

/// A leak is more often a mistake than a wish, so letting a secret out is never done in bulk.
const LEAKS: [&str; 2] = ["NIKA-SEC-006", "NIKA-SEC-007"];

/// Shows the edits for `files`, and applies them if the person agrees.
///
/// Gives `nothing_pending` if no edit is left to make. That is no failure, since the files may be
/// clean.
pub(super) fn offer(
    files: &[PathBuf],
    agreed: bool,
    stdout_is_json: bool,
) -> anyhow::Result<Option<Reply>> {
    if files.iter().any(|path| is_stdin(path)) {
        return Err(Usage("`--fix` edits files, so it cannot take `-`".into()).into());
    }
    let (mut changes, mut preview) = (ChangeSet::default(), String::new());
    // A file that cannot be read is reported by the check that follows.
    for checked in files.iter().filter_map(|path| load(path).ok()) {
        let (path, before) = (checked.workflow.path.clone(), checked.workflow.text());
        let fixed = holdpoint_language::fix(&path, before, &Disk, next_fixes);
        let (after, titles) = (fixed.checked.workflow.text(), &fixed.applied);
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
    out.write_all(preview.as_bytes())?;
    if !(changes.is_empty() || agreed || ask(&mut out)?) {
        writeln!(out, "nothing was applied; `--yes` applies without asking\n")?;
        return Ok(None);
    }
    let mut pending = Pending::default();
    // While this preview waited, the same edits may have had their consent elsewhere.
    if !changes.changes().iter().all(is_made) {
        pending.offer(changes);
    }
    match pending.take() {
        Ok(changes) => {
            changes.apply()?;
            writeln!(out, "applied\n")?;
            Ok(None)
        }
        Err(reply) => {
            writeln!(out, "{BOLD}{}{BOLD:#}: {}\n", reply.code, reply.message)?;
            Ok(Some(reply))
        }
    }
}

fn is_made(change: &Change) -> bool {
    Disk.read(&change.path).ok().map(String::into_bytes) == change.after
}

pub(super) fn can_mend(checked: &Checked) -> bool {
    !next_fixes(checked).is_empty()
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

/// Guesses wait until the sure fixes are made, which may leave nothing to guess at.
fn next_fixes(checked: &Checked) -> Vec<&Fix> {
    let errors = checked
        .errors
        .iter()
        .filter(|error| !LEAKS.contains(&error.code));
    let (mut sure, guesses): (Vec<_>, Vec<_>) = errors
        .filter_map(|error| error.fixes.first())
        .partition(|fix| fix.safe);
    sure.extend(
        checked
            .lints
            .iter()
            .filter_map(|lint| lint.fixes.first().filter(|fix| fix.safe)),
    );
    if sure.is_empty() { guesses } else { sure }
}

fn colour(line: &str) -> String {
    let style = match line.chars().next() {
        Some('+') => GOOD,
        Some('-') => BAD,
        _ => anstyle::Style::new(),
    };
    format!("{style}{}{style:#}\n", InertLines(line))
}
