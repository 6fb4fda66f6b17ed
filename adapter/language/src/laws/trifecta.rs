//! Where private files can be read and data can leave, a person stands between untrusted content
//! and every effect that it reaches.

use rustc_hash::FxHashSet;

use super::flow::Flow;
use super::graph;
use super::origin::Origins;
use super::survey::{Effects, Survey};
use crate::permits::{self, Exec, Permits};
use crate::{Diagnostic, Task, TaskId, Workflow};

pub(super) fn check(survey: &Survey, errors: &mut Vec<Diagnostic>) {
    if !can_leak(&survey.permits) {
        return;
    }
    let workflow = survey.workflow;
    // A called workflow is judged by its own permits and its own gates.
    let has =
        |id: TaskId, kinds| survey.effects(id).any(kinds) && workflow[id].verb.child().is_none();
    let sources = workflow
        .tasks
        .iter()
        .map(|task| task.id)
        .filter(|&id| has(id, Effects::INGRESS));
    let spread = Flow::of(workflow).spread(sources, |id| !graph::is_confirmation(&workflow[id]));
    let gated = gated(workflow);
    let mut judged = FxHashSet::default();
    for arrival in &spread.arrivals {
        let sink = &workflow[arrival.by];
        let is_exposed = has(sink.id, Effects::EGRESS)
            && !gated[sink.id.index()]
            && graph::switch(sink) != Some(false);
        if !is_exposed || !judged.insert(sink.id) {
            continue;
        }
        let route = graph::route(
            workflow,
            [sink.id].into_iter().chain(spread.back_from(arrival.from)),
        );
        let message = format!(
            "untrusted content reaches an effect with nobody asked ({route}), \
             in a workflow that may both read private files and send data out"
        );
        let help = format!(
            "start every route to `{}` at a `nika:prompt` with no `default`, and test its answer; or remove `permits.fs.read`",
            sink.name
        );
        let finding = Diagnostic::new("NIKA-SEC-009", arrival.span, message).with_help(help);
        errors.push(finding.in_task(&sink.name));
    }
}

/// Whether the block grants both a private read and a way out.
pub(crate) fn can_leak(permits: &Permits) -> bool {
    let way_out = !permits.hosts.is_empty()
        || permits.exec != Exec::Denied
        || permits.write.granted().any(permits::escapes_project);
    way_out && !permits.read.is_empty()
}

/// For each task, whether every route to it passes a gate that only a person can open.
pub(crate) fn gated(workflow: &Workflow) -> Vec<bool> {
    let mut gated = vec![false; workflow.tasks.len()];
    for task in workflow.order.iter().map(|&id| &workflow[id]) {
        let mut before = graph::predecessors(task).peekable();
        gated[task.id.index()] = before.peek().is_some()
            && before.all(|from| gated[from.index()] || holds(workflow, from, task));
    }
    gated
}

/// Whether `gate` is a prompt whose answer can stop `next`.
fn holds(workflow: &Workflow, gate: TaskId, next: &Task) -> bool {
    let gate = &workflow[gate];
    let blocks = graph::is_gate(gate)
        && graph::arg(gate, "default").is_none()
        && gate.on_error.is_none()
        && gate.for_each.is_none();
    // The consent law makes tasks test a yes or no. Text stops nothing unless it is looked at.
    blocks && (graph::is_confirmation(gate) || uses_answer(workflow, gate, next))
}

fn uses_answer(workflow: &Workflow, gate: &Task, task: &Task) -> bool {
    let origins = Origins::of(task);
    let mut read = task
        .when
        .as_deref()
        .map(|when| origins.of_data(when))
        .unwrap_or_default();
    let is_typed = graph::arg(gate, "mode").and_then(|mode| mode.as_str()) == Some("input");
    if is_typed || graph::calls(task, "nika:jq") {
        read.extend(origins.of_body());
    }
    read.into_iter()
        .any(|reference| super::flow::producers(workflow, reference).any(|id| id == gate.id))
}
