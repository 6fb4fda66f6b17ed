//! Explains a step's status: the edge, condition or error behind it.

use std::collections::HashSet;

use holdpoint_protocol::journal::{Event, Override, OverrideKind, Settlement};
use holdpoint_protocol::{Cause, Class, Step};
use holdpoint_runtime::Plan;

use super::{Spot, brief};

/// How many steps one explanation follows.
const MAX_CAUSES: usize = 12;

impl Spot<'_> {
    /// A paragraph about `step`, then one about each step that made it so.
    pub(crate) fn why(&self, step: &Step) -> String {
        let (mut causes, mut paragraphs) = (vec![step.clone()], Vec::new());
        let mut told = HashSet::new();
        while let Some(step) = causes.pop().filter(|_| told.len() < MAX_CAUSES) {
            if told.insert(step.clone()) {
                let spot = if step == self.point.step {
                    self
                } else {
                    &self.beside(step)
                };
                paragraphs.push(spot.explain(&mut causes).join("\n  "));
            }
        }
        paragraphs.join("\n")
    }

    fn explain(&self, causes: &mut Vec<Step>) -> Vec<String> {
        let step = &self.point.step;
        let mut lines = vec![format!("{step}: {}", self.summary_of(step))];
        match self.view.settlement(step) {
            Some(settled) => lines.extend(self.explain_settlement(settled)),
            None => lines.extend(self.explain_wait()),
        }
        let history = self.view.history(step).filter_map(explain_event);
        lines.extend(
            history
                .take(MAX_CAUSES)
                .collect::<Vec<_>>()
                .into_iter()
                .rev(),
        );
        let has_failed = |part: &&Step| self.view.status(part) == Class::Failure.as_str();
        causes.extend(self.view.parts(step).find(has_failed).cloned());
        causes.extend(self.closed_edges());
        lines
    }

    fn explain_settlement(&self, settled: &Settlement) -> Vec<String> {
        let outcome = &settled.outcome;
        let mut lines: Vec<_> = settled.why.iter().cloned().collect();
        match (outcome.cause, &self.site.task.when) {
            (Cause::Gate, Some(when)) if lines.is_empty() => {
                let condition = &self.site.workflow.text()[when.span.range()];
                lines.push(format!("`when: {condition}` was false"));
            }
            (Cause::Operator, _) => lines.push("the run was cancelled".to_owned()),
            (Cause::Budget, _) => lines.push("the run's cost cap was reached".to_owned()),
            (Cause::ErrorSkip, _) => lines.push("`on_error` skipped it".to_owned()),
            (Cause::Recovered, _) => lines.push("`on_error` recovered it".to_owned()),
            _ => {}
        }
        let is_told = |event: &Event| matches!(event, Event::AttemptFailed(_));
        if !self.view.history(&settled.task).any(is_told) {
            let error = outcome
                .error()
                .or(outcome.payload.recovered_from.as_deref());
            lines.extend(error.map(ToString::to_string));
        }
        if settled.reused {
            lines
                .push("reused from an earlier journal, since nothing that it reads changed".into());
        }
        lines
    }

    fn explain_wait(&self) -> Option<String> {
        match self.plan() {
            Some(Plan::Skip { why }) => return Some(format!("about to be skipped: {why}")),
            Some(Plan::Fail(error)) => return Some(format!("about to fail: {error}")),
            _ => {}
        }
        let mut awaited: Vec<_> = (self.site.task.edges.iter())
            .map(|edge| self.site.workflow[edge.from].name.as_str())
            .filter(|name| self.view.settlement(&self.task_step(name)).is_none())
            .collect();
        awaited.dedup();
        if awaited.is_empty() {
            let is_ready = self.view.status(&self.point.step) == "pending";
            return is_ready.then(|| "it has not been started".to_owned());
        }
        Some(format!("it waits for {}", awaited.join(", ")))
    }

    /// The producers that the step's edges do not let through, or that are under way.
    fn closed_edges(&self) -> impl Iterator<Item = Step> {
        self.site.task.edges.iter().filter_map(|edge| {
            let producer = self.task_step(&self.site.workflow[edge.from].name);
            let status = self.view.status(&producer);
            let passes = edge
                .pass_set()
                .iter()
                .any(|passing| passing.as_str() == status);
            (!passes && status != "pending").then_some(producer)
        })
    }
}

fn explain_event(event: &Event) -> Option<String> {
    Some(match event {
        Event::TaskStarted(start) => format!("it ran again: {}", start.why.as_ref()?),
        Event::AttemptFailed(failed) => {
            format!("attempt {} failed: {}", failed.attempt, failed.error)
        }
        Event::PermitChecked(check) if check.decision != "allow" => {
            format!("`{}` was denied: {}", check.gate, check.why)
        }
        Event::ApprovalDecided(decision) => {
            format!("{} answered {}", decision.actor, brief(&decision.answer))
        }
        Event::Overridden(change) => describe_override(change),
        _ => return None,
    })
}

pub(crate) fn describe_override(change: &Override) -> String {
    let what = match change.kind {
        // The value is the whole call, whose start seldom shows what changed.
        OverrideKind::Arguments => return "override: its arguments were set".to_owned(),
        OverrideKind::Output => "its output was set to",
        OverrideKind::Skip => "it was skipped in favour of",
        OverrideKind::Pin => "it was pinned to",
    };
    format!("override: {what} {}", brief(&change.value))
}
