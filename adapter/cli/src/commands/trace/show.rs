//! `holdpoint trace show`.

use std::fmt::{self, Write};
use std::path::Path;

use holdpoint_protocol::approval::{Decision, Gate};
use holdpoint_protocol::journal::Settlement;
use holdpoint_protocol::{Cause, Digest, Failure, Outcome, Status, Step};
use holdpoint_store::Store;
use holdpoint_store::journal::Summary;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Heading;
use crate::exit::Exit;
use crate::render::{self, BAD, BOLD, DIM, Inert, WARN};

/// A value is cut to this many characters for people. `--json` has all of it.
const PREVIEW_CHARS: usize = 72;

const UNKNOWN: &str = "outcome unknown";

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    heading: Heading<'a>,
    events: u64,
    head: Digest,
    torn: bool,
    steps: Vec<ShownStep<'a>>,
    /// Steps that started and have not settled.
    unsettled: Vec<&'a Step>,
    /// Side effects that never gave a result, if the run is not running.
    outcome_unknown: Vec<&'a Step>,
    gates: Vec<Gate>,
    decisions: &'a [Decision],
    #[serde(skip_serializing_if = "Option::is_none")]
    outputs: Option<&'a Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Failure>,
}

#[derive(Serialize)]
struct ShownStep<'a> {
    task: &'a Step,
    outcome: &'a Outcome,
    duration_ms: u64,
    reused: bool,
    overridden: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<&'a str>,
}

pub(super) fn run(store: &Store, trace: &Path, json: bool) -> anyhow::Result<Exit> {
    let summary = store.journals().summary(trace)?;
    let ending = summary.ending.as_ref();
    let is_running = summary.listing.status == Status::Running;
    let unknown = summary.unsettled_effects().filter(|_| !is_running);
    let shown = Shown {
        heading: Heading::of(&summary.listing),
        events: summary.frames,
        head: summary.head,
        torn: summary.is_torn,
        steps: summary.steps.values().map(ShownStep::of).collect(),
        unsettled: summary.unsettled.keys().collect(),
        outcome_unknown: unknown.map(|step| &step.task).collect(),
        gates: store.journals().waiting_in(&summary)?,
        decisions: &summary.decisions,
        outputs: ending.map(|ending| &ending.outputs),
        error: ending.and_then(|ending| ending.error.as_ref()),
    };
    if json {
        render::print_json(&shown)?;
    } else {
        let mut text = String::new();
        write_heading(&mut text, &shown.heading)?;
        write_steps(&mut text, &shown, &summary)?;
        write_result(&mut text, &shown, &summary)?;
        render::print(&text)?;
    }
    Ok(Exit::DONE)
}

fn write_heading(out: &mut String, run: &Heading<'_>) -> fmt::Result {
    let (workflow, state) = (Inert(run.workflow), run.state());
    let (started, took) = (&run.started_at, render::duration(run.duration_ms));
    writeln!(
        out,
        "{BOLD}{workflow}{BOLD:#} · {state} · {started} · {took}"
    )?;
    let facts = [
        ("trace", Some(render::path(run.trace))),
        ("resumes", run.resumed_from.map(render::path)),
        ("went on", run.superseded_by.map(render::path)),
        ("parent", run.parent_trace.map(render::path)),
        ("actor", run.actor.map(|it| Inert(it).to_string())),
        ("request", run.request_id.map(|it| Inert(it).to_string())),
    ];
    for (label, fact) in facts {
        if let Some(fact) = fact {
            writeln!(out, "{DIM}{label:8}{DIM:#} {fact}")?;
        }
    }
    Ok(())
}

fn write_steps(out: &mut String, shown: &Shown<'_>, summary: &Summary) -> fmt::Result {
    // The list is in the order of its steps.
    let is_unknown = |step: &Step| shown.outcome_unknown.binary_search(&step).is_ok();
    let settled = shown.steps.iter();
    let settled = settled.map(|step| step.row(is_unknown(step.task)));
    let unknown = shown.outcome_unknown.iter();
    let unknown = unknown.filter(|step| !summary.steps.contains_key(**step));
    let unknown = unknown.map(|step| [step.as_str(), UNKNOWN, "", ""]);
    let unsettled = shown.unsettled.iter().filter(|step| !is_unknown(step));
    let unsettled = unsettled.map(|step| [step.as_str(), "unsettled", "", ""]);
    let unsettled = unsettled.chain(unknown).map(|row| row.map(String::from));
    let header = ["STEP", "STATUS", "TOOK", "RESULT"];
    writeln!(out, "\n{}", render::table(header, settled.chain(unsettled)))
}

fn write_result(out: &mut String, shown: &Shown<'_>, summary: &Summary) -> fmt::Result {
    for decision in shown.decisions {
        let (task, answer) = (Inert(&decision.task), preview(&decision.answer));
        let (actor, door) = (Inert(&decision.actor), decision.door.as_str());
        write!(
            out,
            "{task} was answered {} by {actor} ({door})",
            Inert(answer)
        )?;
        let reason = decision.reason.as_ref().map(|it| format!(": {it}"));
        writeln!(out, "{}", Inert(reason.unwrap_or_default()))?;
    }
    for gate in &shown.gates {
        let (task, message) = (Inert(&gate.task), Inert(&gate.question.message));
        writeln!(out, "{WARN}{task} waits{WARN:#}: {message}")?;
        writeln!(out, "  holdpoint answer {} VALUE", gate.digest.short())?;
    }
    for (name, value) in shown.outputs.into_iter().flatten() {
        writeln!(
            out,
            "{BOLD}{}{BOLD:#}: {}",
            Inert(name),
            Inert(preview(value))
        )?;
    }
    if let Some(error) = shown.error {
        writeln!(out, "{BAD}error{BAD:#}: {}", Inert(error))?;
    }
    if shown.torn {
        writeln!(out, "the journal's last line is torn")?;
    }
    let run = &shown.heading;
    let is_parked = matches!(run.status, Status::Paused | Status::Interrupted);
    if is_parked && shown.gates.is_empty() && run.superseded_by.or(run.parent_trace).is_none() {
        let resume = summary.listing.resume_command();
        writeln!(out, "{BOLD}next{BOLD:#}: {}", Inert(resume))?;
    }
    Ok(())
}

impl<'a> ShownStep<'a> {
    fn of(settled: &'a Settlement) -> Self {
        Self {
            task: &settled.task,
            outcome: &settled.outcome,
            duration_ms: settled.duration_ms,
            reused: settled.reused,
            overridden: settled.overridden,
            why: settled.why.as_deref(),
        }
    }

    fn row(&self, is_unknown: bool) -> [String; 4] {
        let outcome = self.outcome;
        let marks = [
            (true, outcome.class.as_str()),
            (outcome.cause == Cause::Recovered, "recovered"),
            (is_unknown, UNKNOWN),
            (self.reused, "reused"),
            (self.overridden, "overridden"),
        ];
        let marks: Vec<_> = marks.iter().filter(|it| it.0).map(|it| it.1).collect();
        let result = match (&outcome.payload.value, outcome.error()) {
            (Some(value), _) => preview(value),
            (None, Some(error)) => error.to_string(),
            (None, None) => self.why.unwrap_or_default().to_owned(),
        };
        let took = render::duration(self.duration_ms);
        [self.task.to_string(), marks.join(", "), took, result]
    }
}

fn preview(value: &Value) -> String {
    let mut text = value.to_string();
    if let Some((end, _)) = text.char_indices().nth(PREVIEW_CHARS) {
        text.replace_range(end.., "…");
    }
    text
}
