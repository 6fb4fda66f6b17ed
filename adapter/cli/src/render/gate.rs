//! A gate: its question, what an answer releases, and how to give one.

use std::fmt::{Display, Write};
use std::time::SystemTime;

use holdpoint_protocol::approval::{Action, Decision, Gate, Mode};
use serde_json::Value;

use super::{BOLD, DIM, GOOD, Inert, InertLines, WARN};

/// The most characters of one argument that are shown.
const MAX_ARGUMENT: usize = 600;

/// The parts of a call that do not change what it does to the world.
const INCIDENTAL: [&str; 2] = ["capture", "decode"];

/// The parts of a call that its summary says, unless it was cut short.
const SUMMARISED: [&str; 4] = ["command", "shell", "tool", "args"];

/// The question and what it releases, for a person who will answer here and now.
pub(crate) fn asked(gate: &Gate) -> String {
    let mut text = format!("{WARN}⏸ {}{WARN:#}\n", Inert(&gate.task));
    // The bar keeps a question's own lines from passing for the rows below.
    for line in InertLines(&gate.question.message).to_string().lines() {
        writeln!(text, "  {DIM}│{DIM:#} {BOLD}{line}{BOLD:#}").ok();
    }
    for choice in &gate.question.choices {
        row(&mut text, "choice", Inert(choice));
    }
    for action in &gate.releases {
        release(&mut text, action);
    }
    let ticket = format!("{} · {}", gate.digest.short(), expiry(gate));
    row(&mut text, "ticket", ticket);
    text
}

/// As [`asked`], with the command that answers it.
pub(crate) fn parked(gate: &Gate) -> String {
    let value = match gate.question.mode {
        Mode::Confirm => "yes   (or no)",
        Mode::Input => "TEXT",
        Mode::Choice => "CHOICE",
    };
    let mut text = asked(gate);
    let command = format!("holdpoint answer {} {value}", gate.digest.short());
    row(&mut text, "answer", command);
    text
}

/// As [`parked`], with the run that it belongs to.
pub(crate) fn listed(gate: &Gate) -> String {
    let mut text = parked(gate);
    if let Some(job) = &gate.job {
        row(&mut text, "job", Inert(job));
    }
    row(&mut text, "journal", super::path(&gate.trace));
    text
}

/// An accepted answer, on one line.
pub(crate) fn decided(decision: &Decision) -> String {
    let (task, answer) = (Inert(&decision.task), Inert(&decision.answer));
    let (actor, door) = (Inert(&decision.actor), decision.door.as_str());
    format!("{GOOD}✔{GOOD:#} {task} · answered {answer} {DIM}by {actor} ({door}){DIM:#}\n")
}

fn row(text: &mut String, label: &str, value: impl Display) {
    writeln!(text, "  {DIM}{label:<9}{DIM:#}{value}").ok();
}

fn release(text: &mut String, action: &Action) {
    let summary = format!("{} · {}", action.task, action.summary);
    row(text, "releases", Inert(summary));
    let calls = action
        .call
        .as_object()
        .into_iter()
        .flat_map(|verb| verb.values());
    let parts = calls.filter_map(Value::as_object).flatten();
    let is_whole = !action.summary.ends_with('…');
    let is_left_out =
        |name: &str| INCIDENTAL.contains(&name) || (is_whole && SUMMARISED.contains(&name));
    for (name, value) in parts.filter(|(name, _)| !is_left_out(name)) {
        match value {
            Value::Object(entries) => {
                for (name, value) in entries {
                    argument(text, name, value);
                }
            }
            _ => argument(text, name, value),
        }
    }
}

fn argument(text: &mut String, name: &str, value: &Value) {
    let mut value = value.to_string();
    if let Some((end, _)) = value.char_indices().nth(MAX_ARGUMENT) {
        value.replace_range(end.., "… (`holdpoint gates --json` shows the rest)");
    }
    row(text, "", Inert(format!("  {name} = {value}")));
}

fn expiry(gate: &Gate) -> String {
    let left = gate.ticket.expires_at().since(SystemTime::now().into());
    match left.as_millis().div_ceil(1000) {
        0 => "expired; answering it issues a new one".to_owned(),
        seconds @ ..120 => format!("expires in {seconds} s"),
        seconds @ ..7200 => format!("expires in {} min", seconds.div_ceil(60)),
        seconds => format!("expires in {} h", seconds / 3600),
    }
}
