//! A run for people: progress on standard error, and its outputs on standard output.

use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};

use anstyle::Style;
use holdpoint_protocol::approval::Decision;
use holdpoint_protocol::journal::{Ending, Event, Frame, Settlement};
use holdpoint_protocol::{Cause, Class, Failure, Report, Status, Step};
use holdpoint_runtime::Host;
use holdpoint_store::quote;
use serde_json::{Map, Value};

use super::View;
use super::status::StatusLine;
use crate::process;
use crate::render::{self, BAD, BOLD, DIM, GOOD, Inert, InertLines, WARN};

/// How many gates a paused run shows before it points to `holdpoint gates`.
const MAX_GATES: usize = 10;

#[derive(Default)]
pub(super) struct Progress {
    /// Events are worded in batches, which is far quicker than one after each sync.
    unworded: Vec<Event>,
    unsent: String,
    status: StatusLine,
    /// The gate whose answer was the last thing shown, and which needs no second line.
    answered: Option<Step>,
    /// A fan-out, an agent or a caller repeats the error of its part, which is shown once.
    last_failed: Option<(Step, String)>,
    ending: Option<Ending>,
}

impl View for Progress {
    fn frame(&mut self, frame: Frame, _: &str) {
        match frame.event {
            Event::ApprovalRequested(_) => self.status.erase(),
            Event::Ended(ending) => self.ending = Some(*ending),
            event @ (Event::Settled(_)
            | Event::Retrying(_)
            | Event::Logged(_)
            | Event::ApprovalDecided(_)) => self.unworded.push(event),
            _ => {}
        }
    }

    fn flush(&mut self) {
        self.word_events();
        if !self.unsent.is_empty() {
            self.status.erase();
            render::report(&std::mem::take(&mut self.unsent));
        }
    }

    fn streamed(&mut self, text: &str) {
        self.status.streamed(text);
    }

    fn tick(&mut self, host: &Host) {
        if let Some(columns) = process::terminal_columns() {
            self.status.draw(&host.in_flight(), columns);
        }
    }

    fn cancelling(&mut self) {
        self.word_events();
        let text = "cancelling · interrupt again to stop the cleanup tasks too";
        writeln!(self.unsent, "\n{WARN}{text}{WARN:#}").ok();
    }

    fn settled(&mut self, report: &Report) -> io::Result<()> {
        let failed_task = self
            .ending
            .as_ref()
            .and_then(|end| end.failed_task.as_ref());
        // A task's error was shown as the task failed.
        if let (Some(error), None) = (&report.error, failed_task) {
            self.error(error);
        }
        for gate in report.gates.iter().take(MAX_GATES) {
            write!(self.unsent, "\n{}", render::gate::parked(gate)).ok();
        }
        if let Some(more @ 1..) = report.gates.len().checked_sub(MAX_GATES) {
            writeln!(self.unsent, "\n{more} more wait: see `holdpoint gates`").ok();
        }
        let (style, verdict) = match report.status {
            Status::Success => (GOOD, "done"),
            Status::Failure => (BAD, "failed"),
            other => (WARN, other.as_str()),
        };
        let replayed = if report.replayed {
            " · replayed: this request ran before, and nothing ran now"
        } else {
            ""
        };
        let spent = self.ending.as_ref().map(spent).unwrap_or_default();
        let trace = render::path(&report.trace);
        let details = format!("{replayed}{DIM}{spent} · {trace}{DIM:#}");
        writeln!(self.unsent, "\n{style}{verdict}{style:#}{details}").ok();
        if report.status == Status::Failure && !report.replayed {
            let resume = format!("holdpoint debug --resume {}", quote(&trace));
            let next = format!("`{resume}` stops before what failed, and reuses the rest");
            writeln!(self.unsent, "  {BOLD}next{BOLD:#}: {next}").ok();
        }
        self.flush();
        print_outputs(&report.outputs)
    }

    fn delivered(&mut self, decision: &Decision) -> io::Result<()> {
        render::report(&render::gate::decided(decision));
        render::report(
            "recorded: the process that holds the run, or its next resume, goes on from here\n",
        );
        Ok(())
    }
}

impl Progress {
    fn word_events(&mut self) {
        for event in std::mem::take(&mut self.unworded) {
            self.word(&event);
        }
    }

    fn word(&mut self, event: &Event) {
        match event {
            Event::Settled(settled) => self.step_settled(settled),
            Event::Retrying(retry) => {
                let (attempt, delay) = (retry.attempt, render::duration(retry.delay_ms));
                let note = format!("attempt {attempt} in {delay}");
                self.line(WARN, '↻', &retry.task, note);
            }
            Event::Logged(notice) if notice.task.as_str().is_empty() => {
                let (level, message) = (Inert(&notice.level), Inert(&notice.message));
                writeln!(self.unsent, "{WARN}{level}{WARN:#}: {message}").ok();
            }
            Event::Logged(log) => {
                let data = log.data.as_ref().map(|data| format!(" {data}"));
                let note = format!("{}: {}{}", log.level, log.message, data.unwrap_or_default());
                self.line(DIM, '·', &log.task, note);
            }
            Event::ApprovalDecided(decision) => {
                self.unsent.push_str(&render::gate::decided(decision));
                self.answered = Some(decision.task.clone());
            }
            _ => {}
        }
    }

    fn step_settled(&mut self, settled: &Settlement) {
        let Settlement { task, outcome, .. } = settled;
        // A fan-out or an agent speaks for its many parts, unless one went wrong.
        let is_part = task.as_str().contains(['[', '#']);
        let is_routine = outcome.error().is_none() && outcome.cause != Cause::Recovered;
        if is_routine && (is_part || self.answered.take().as_ref() == Some(task)) {
            return;
        }
        let why = |verdict: &str| match &settled.why {
            Some(why) => format!("{verdict}: {why}"),
            None => verdict.to_owned(),
        };
        let took = render::duration(settled.duration_ms);
        let (style, mark, note) = match outcome.class {
            Class::Success if settled.reused => (DIM, '✔', "reused".to_owned()),
            Class::Success if outcome.cause == Cause::Recovered => (WARN, '✔', why("recovered")),
            Class::Success if settled.note.is_empty() => (GOOD, '✔', took),
            Class::Success => (GOOD, '✔', format!("{} · {took}", settled.note)),
            Class::Failure => (BAD, '✖', format!("failed after {took}")),
            Class::Skipped => (DIM, '○', why("skipped")),
            Class::Cancelled => (DIM, '⊘', why("cancelled")),
        };
        self.line(style, mark, task, note);
        if let Some(error) = outcome
            .error()
            .or(outcome.payload.recovered_from.as_deref())
        {
            let earlier = self
                .last_failed
                .replace((task.clone(), error.message.clone()));
            let repeats = |(part, said): (Step, String)| {
                part.is_within(task) && error.message.ends_with(&said)
            };
            if !earlier.is_some_and(repeats) {
                self.error(error);
            }
        }
    }

    fn line(&mut self, style: Style, mark: char, step: &Step, note: impl Display) {
        let (step, note) = (Inert(step), Inert(note));
        writeln!(
            self.unsent,
            "{style}{mark}{style:#} {step} {DIM}· {note}{DIM:#}"
        )
        .ok();
    }

    fn error(&mut self, error: &Failure) {
        for line in InertLines(error).to_string().lines() {
            writeln!(self.unsent, "    {line}").ok();
        }
    }
}

/// JSON for a pipe, and for a terminal each output by name, with text as text.
fn print_outputs(outputs: &Map<String, Value>) -> io::Result<()> {
    if outputs.is_empty() {
        return Ok(());
    } else if !io::stdout().is_terminal() {
        return render::print_json(outputs);
    }
    let mut out = anstream::stdout().lock();
    for (name, value) in outputs {
        let text = value
            .as_str()
            .map_or_else(|| format!("{value:#}"), str::to_owned);
        let (name, text) = (Inert(name), InertLines(text.trim_end()));
        writeln!(out, "{BOLD}{name}{BOLD:#}: {text}")?;
    }
    Ok(())
}

/// An unknown price is never shown as zero.
fn spent(ending: &Ending) -> String {
    let parts = [
        (ending.tokens > 0).then(|| format!(" · {} tokens", ending.tokens)),
        (ending.cost_usd.filter(|cost| *cost > 0.0)).map(|cost| format!(" · ${cost:.4}")),
        (ending.unpriced_calls > 0).then(|| format!(" · {} unpriced", ending.unpriced_calls)),
    ];
    parts.into_iter().flatten().collect()
}
