//! What an editor shows in its panes, as text.

use std::fmt::Write;

use holdpoint_protocol::reply::Reply;

use crate::Error;
use crate::inspect::{Section, Spot, StackFrame, Variable};
use crate::run::Run;
use crate::session::{Session, describe_gate};

/// How many variables of a scope are shown when all scopes are.
const MAX_GLANCED: usize = 20;
const MAX_SHOWN: usize = 1000;

pub(super) fn gates(session: &Session) -> String {
    let gates: Vec<_> = session.run.gates().map(describe_gate).collect();
    if gates.is_empty() {
        Reply::no_gate_waiting().message
    } else {
        gates.join("\n")
    }
}

pub(super) fn threads(session: &mut Session) -> String {
    let threads = session.threads().into_iter();
    let lines: Vec<_> = threads.map(|(id, name)| format!("{id} {name}")).collect();
    lines.join("\n")
}

pub(super) fn stack(run: &Run, frames: &[StackFrame]) -> String {
    let line = |(index, frame): (usize, &StackFrame)| {
        let place = frame.location(run).map(|place| format!(" at {place}"));
        format!("{index} {}{}", frame.name, place.unwrap_or_default())
    };
    frames
        .iter()
        .enumerate()
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Every scope that holds something, or the one that is `wanted`.
pub(super) fn scopes(spot: &Spot<'_>, wanted: &str) -> Result<String, Error> {
    let is_wanted =
        |section: &Section| wanted.is_empty() || section.root().eq_ignore_ascii_case(wanted);
    let sections: Vec<_> = spot.sections().filter(is_wanted).collect();
    if sections.is_empty() {
        return Err(Error::Invalid(format!("there is no scope `{wanted}` here")));
    }
    let most = if wanted.is_empty() {
        MAX_GLANCED
    } else {
        MAX_SHOWN
    };
    let mut text = String::new();
    for section in sections {
        let variables = Variable::section(section).page(spot, 0, Some(most + 1));
        if !variables.is_empty() || !wanted.is_empty() {
            writeln!(text, "{}", section.title()).ok();
        }
        for variable in variables.iter().take(most) {
            writeln!(text, "  {} = {}", variable.name, variable.summary(spot)).ok();
        }
        if variables.len() > most {
            text.push_str("  …\n");
        }
    }
    Ok(text.trim_end().to_owned())
}

/// The task as it was written when it ran.
pub(super) fn source(spot: &Spot<'_>) -> String {
    let Some(start) = spot.site.location() else {
        return String::new();
    };
    let last = start
        .file
        .location(spot.site.task.span.end.saturating_sub(1))
        .line;
    let line = |number| Some(format!("{number:>4} | {}", start.file.line(number)?));
    (start.line..=last)
        .filter_map(line)
        .collect::<Vec<_>>()
        .join("\n")
}
