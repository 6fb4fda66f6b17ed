//! Places what is known of a workflow's runs in its text.

use std::path::Path;

use holdpoint_language::edit::line_at;
use holdpoint_language::{Span, Task, Workflow};
use holdpoint_protocol::Status;
use holdpoint_protocol::approval::Gate;

use super::markup::Markup;
use super::templates::tasks_touching;
use crate::history::{LastRun, Runs, TaskRun};

/// How many bytes of an output or a question go on a task's line.
const HINT_BYTES: usize = 60;

pub(crate) struct Hint {
    /// The end of the line that names the task.
    pub(crate) offset: usize,
    pub(crate) label: String,
    pub(crate) tooltip: Markup,
}

pub(crate) struct Lens<'a> {
    pub(crate) span: Span,
    pub(crate) action: Action<'a>,
}

pub(crate) enum Action<'a> {
    Run,
    Debug,
    /// The last run stopped short, at no gate.
    Resume(&'a Path),
    ResumeAt(&'a Gate),
}

pub(crate) fn hints(workflow: &Workflow, runs: &Runs, within: Span) -> Vec<Hint> {
    let has_changed = has_changed(workflow, runs);
    let hints = tasks_touching(workflow, within).iter().filter_map(|task| {
        let offset = line_at(workflow.text(), task.span.start).end;
        let label = match runs.gates_at(&task.name) {
            [] => label(runs.last.as_deref()?, task)?,
            [gate] => format!(
                "waiting for approval · {}",
                one_line(&gate.question.message)
            ),
            gates => format!("waiting for {} approvals", gates.len()),
        };
        within.touches(offset).then(|| Hint {
            offset,
            label,
            tooltip: story(runs, task, has_changed),
        })
    });
    hints.collect()
}

pub(crate) fn lenses<'a>(workflow: &Workflow, runs: &'a Runs) -> Vec<Lens<'a>> {
    if workflow.tasks.is_empty() {
        return Vec::new();
    }
    let at_gates = workflow.tasks.iter().flat_map(|task| {
        runs.gates_at(&task.name).iter().map(|gate| Lens {
            span: task.name.span,
            action: Action::ResumeAt(gate),
        })
    });
    let at_gates: Vec<_> = at_gates.collect();
    let stopped = runs.last.as_ref().filter(|run| {
        let is_offered =
            |lens: &Lens| matches!(lens.action, Action::ResumeAt(gate) if gate.trace == run.trace);
        matches!(run.status, Status::Paused | Status::Interrupted)
            && !run.is_child
            && !at_gates.iter().any(is_offered)
    });
    let resume = stopped.map(|run| Action::Resume(&run.trace));
    let span = workflow.name.span;
    let actions = [Action::Run, Action::Debug].into_iter().chain(resume);
    actions
        .map(|action| Lens { span, action })
        .chain(at_gates)
        .collect()
}

/// What waits at `task`, and how it went in the last run.
pub(crate) fn describe(workflow: &Workflow, runs: &Runs, task: &Task) -> Markup {
    story(runs, task, has_changed(workflow, runs))
}

/// Whether the text is no longer the one that last ran.
fn has_changed(workflow: &Workflow, runs: &Runs) -> bool {
    let ran = runs.last.as_ref().and_then(|run| run.text.as_deref());
    ran.is_some_and(|text| text != workflow.text())
}

fn story(runs: &Runs, task: &Task, has_changed: bool) -> Markup {
    let mut markup = Markup::default();
    for gate in runs.gates_at(&task.name) {
        markup = markup.prose(format!(
            "Waiting for approval, with ticket `{}`:",
            gate.digest.short()
        ));
        markup = markup.text(gate.question.message.as_str());
        for action in &gate.releases {
            markup = markup.code(format!("releases {}: {}", action.task, action.summary));
        }
    }
    let Some((run, last)) = runs
        .last
        .as_ref()
        .and_then(|run| Some((run, run.tasks.get(task.name.as_str())?)))
    else {
        return markup;
    };
    markup = markup.prose(format!(
        "Last run, {}: {}",
        run.started_at,
        outcome(run, last)
    ));
    if let Some(detail) = &last.detail {
        markup = markup.code(detail);
    }
    if has_changed {
        markup = markup.prose("The file has changed since.");
    }
    markup
}

fn label(run: &LastRun, task: &Task) -> Option<String> {
    let task = run.tasks.get(task.name.as_str())?;
    Some(match &task.detail {
        Some(detail) => format!("{} · {}", outcome(run, task), one_line(detail)),
        None => outcome(run, task),
    })
}

fn outcome(run: &LastRun, task: &TaskRun) -> String {
    let status = run.status_of(task);
    match task.duration_ms {
        Some(millis) => format!(
            "{status} · {}",
            holdpoint_protocol::preview::duration(millis)
        ),
        None => status.to_owned(),
    }
}

fn one_line(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(HINT_BYTES)];
    let more = if shown.len() < text.len() { "…" } else { "" };
    shown.replace(char::is_control, " ") + more
}
