//! What the session says in the console as the run goes.

use holdpoint_protocol::approval::RetiredBecause;
use holdpoint_protocol::journal::{Event, Logged, Settlement};
use holdpoint_protocol::{Class, Report, Status, Step};
use holdpoint_store::quote;
use serde_json::Value;

use super::{Channel, Session, Stop, Update, describe_decision};
use crate::inspect::{brief, describe_override, preview};
use crate::point::Phase;

impl Session {
    pub(crate) fn say(&mut self, line: impl Into<String>) {
        self.print(Channel::Debugger, line.into() + "\n", None);
    }

    pub(super) fn say_at(&mut self, step: &Step, line: String) {
        self.print(Channel::Debugger, line + "\n", Some(step.clone()));
    }

    /// Tells of the newest frame.
    pub(super) fn narrate(&mut self) {
        let Some(event) = self.run.timeline.newest() else {
            return;
        };
        let Some(step) = event.step().cloned() else {
            return;
        };
        let (told, update) = match event {
            Event::Logged(notice) if step.as_str().is_empty() => {
                if notice.level == "warn" {
                    self.say(describe_log(notice));
                }
                return;
            }
            Event::TaskStarted(_) => (None, None),
            Event::Logged(log) => (Some((Channel::Stdout, describe_log(log))), None),
            Event::Settled(settled) => (describe_settlement(settled).map(from_debugger), None),
            Event::Retrying(retry) => {
                let (attempt, delay) = (retry.attempt, retry.delay_ms);
                let line = format!("↻ {step} · attempt {attempt} in {delay} ms");
                (Some(from_debugger(line)), None)
            }
            Event::Overridden(change) => {
                let line = format!("! {step} · {}", describe_override(change));
                (Some(from_debugger(line)), Some(Update::Changed))
            }
            Event::ApprovalRequested(_) => (None, Some(Update::GatesChanged)),
            Event::ApprovalDecided(decision) => {
                let line = format!(
                    "{} ({})",
                    describe_decision(decision),
                    decision.door.as_str()
                );
                let is_news = !self.run.answered.contains(&decision.digest);
                (
                    is_news.then(|| from_debugger(line)),
                    Some(Update::GatesChanged),
                )
            }
            Event::ApprovalRetired(retired) => {
                let why = match retired.why {
                    RetiredBecause::Expired => "it expired",
                    RetiredBecause::ContentChanged => "what it releases has changed",
                    RetiredBecause::Cancelled => "the run was cancelled",
                };
                let line = format!("{step} · ticket {} is void: {why}", retired.digest.short());
                (Some(from_debugger(line)), Some(Update::GatesChanged))
            }
            _ => return,
        };
        if let Some((channel, line)) = told {
            self.print(channel, line + "\n", Some(step.clone()));
        }
        self.updates.extend(update);
        if step.parent().is_none() {
            self.updates.push(Update::Task(step));
        }
    }

    /// Shows what a person needs in order to decide at `stop`.
    pub(super) fn introduce(&mut self, stop: &Stop) {
        self.end_line();
        if let Phase::Asking(ticket) = &stop.point.phase
            && let Some(gate) = self.run.gate(ticket)
        {
            self.updates.push(Update::Asked(Box::new(gate.clone())));
        } else if let Some(changes) = &stop.review {
            self.say_at(&stop.point.step, changes.diff().trim_end().to_owned());
        }
    }

    pub(super) fn narrate_report(&mut self, report: &Report) {
        let replayed = if report.replayed {
            " · replayed: this request had already run"
        } else {
            ""
        };
        self.say(format!("run {}{replayed}", describe_status(report.status)));
        self.narrate_result(&report.outputs, report.error.as_ref());
        if report.status != Status::Paused {
            return;
        }
        for gate in &report.gates {
            let ticket = gate.digest.short();
            self.say(format!(
                "  answer {}: holdpoint answer {ticket} VALUE",
                gate.task
            ));
        }
        let root = self
            .settings
            .as_ref()
            .map(|settings| settings.root.clone())
            .unwrap_or_default();
        let file = self.run.program.main_file().map(|file| &file.path);
        let [file, trace] = [file.unwrap_or(&root), &report.trace]
            .map(|path| quote(&path.strip_prefix(&root).unwrap_or(path).to_string_lossy()));
        self.say(format!("  resume: holdpoint debug {file} --resume {trace}"));
    }

    /// Tells how a run that this process does not hold ended.
    pub(super) fn narrate_end(&mut self, status: Status) {
        self.say(format!("run {}", describe_status(status)));
        if let Some(ending) = self.run.timeline.ending().cloned() {
            self.narrate_result(&ending.outputs, ending.error.as_ref());
        }
    }

    fn narrate_result(
        &mut self,
        outputs: &serde_json::Map<String, Value>,
        error: Option<&holdpoint_protocol::Failure>,
    ) {
        for (name, value) in outputs {
            self.say(format!("  {name} = {}", preview(value)));
        }
        if let Some(error) = error {
            self.print(Channel::Stderr, format!("  {error}\n"), None);
        }
    }

    /// `text` is whole lines.
    pub(super) fn print(&mut self, channel: Channel, text: String, step: Option<Step>) {
        self.end_line();
        self.updates.push(Update::Output {
            channel,
            text,
            step,
        });
    }
}

fn from_debugger(line: String) -> (Channel, String) {
    (Channel::Debugger, line)
}

fn describe_status(status: Status) -> &'static str {
    match status {
        Status::Success => "succeeded",
        Status::Failure => "failed",
        Status::Running => "held by another process: attach to follow it",
        other => other.as_str(),
    }
}

fn describe_log(log: &Logged) -> String {
    let data = log.data.as_ref().map(|data| format!(" {}", preview(data)));
    format!(
        "[{}] {}{}",
        log.level,
        log.message,
        data.unwrap_or_default()
    )
}

/// Whole tasks are told of, and a part of one only if it failed.
fn describe_settlement(settled: &Settlement) -> Option<String> {
    let (step, outcome) = (&settled.task, &settled.outcome);
    let why = || {
        let error = outcome.error().map(ToString::to_string);
        let why = error.or(settled.why.clone());
        why.map(|why| format!(": {why}")).unwrap_or_default()
    };
    Some(match outcome.class {
        Class::Failure => format!("✖ {step} · failed{}", why()),
        _ if settled.reused || settled.overridden || !step.is_task() => return None,
        Class::Success => format!("✔ {step} · {}", brief(outcome.value())),
        class => format!("- {step} · {}{}", class.as_str(), why()),
    })
}
