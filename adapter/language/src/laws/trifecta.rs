//! Where private files can be read and data can leave, a person stands between untrusted content
//! and every effect that it reaches.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::flow::{self, Flow};
use super::graph;
use super::origin::Origins;
use super::survey::{Effects, Survey};
use crate::expr::Data;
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
///
/// The consent law makes tasks test a yes or no. Text stops nothing unless it is looked at, either
/// right behind the gate or by the task itself.
pub(crate) fn gated(workflow: &Workflow) -> Vec<bool> {
    let mut routes = vec![Routes::default(); workflow.tasks.len()];
    let mut gated = vec![false; workflow.tasks.len()];
    for task in workflow.order.iter().map(|&id| &workflow[id]) {
        let tested = LazyCell::new(|| tested_tasks(workflow, task));
        let is_behind = |holds: &dyn Fn(&Task) -> bool| {
            let mut before = graph::predecessors(task).peekable();
            before.peek().is_some() && before.all(|from| holds(&workflow[from]))
        };
        let pass_a_gate = is_behind(&|from| blocks(from) || routes[from.id.index()].pass_a_gate);
        let are_held = is_behind(&|from| {
            gated[from.id.index()]
                || blocks(from) && (graph::is_confirmation(from) || tested.contains(&from.id))
        });
        let has_answer = |id: TaskId| routes[id.index()].give_an_answer;
        gated[task.id.index()] = are_held || pass_a_gate && tested.iter().copied().any(has_answer);
        let reshapes_an_answer =
            graph::calls(task, "nika:jq") && graph::predecessors(task).any(has_answer);
        routes[task.id.index()] = Routes {
            pass_a_gate,
            give_an_answer: blocks(task) || reshapes_an_answer,
        };
    }
    gated
}

/// What the routes to one task do.
#[derive(Clone, Copy, Default)]
struct Routes {
    /// All of them.
    pass_a_gate: bool,
    /// The task's output is a gate's answer, or is what jq made of one.
    give_an_answer: bool,
}

/// Whether the task is a prompt whose value is one person's answer.
fn blocks(task: &Task) -> bool {
    task.is_gate()
        && graph::arg(task, "default").is_none()
        && task.on_error.is_none()
        && task.for_each.is_none()
}

/// The tasks whose output `task` looks at: in its `when`, or by sending nothing but a typed answer.
fn tested_tasks(workflow: &Workflow, task: &Task) -> FxHashSet<TaskId> {
    let origins = Origins::of(task);
    let producers = |references: Vec<_>| -> FxHashSet<_> {
        let references = references.into_iter();
        references
            .flat_map(|reference| flow::producers(workflow, reference))
            .collect()
    };
    let mut tested = producers(
        task.when
            .iter()
            .flat_map(|when| origins.of_data(when))
            .collect(),
    );
    let is_typed = |&id: &TaskId| {
        let gate = &workflow[id];
        blocks(gate) && graph::arg(gate, "mode").and_then(Data::as_str) == Some("input")
    };
    let sent = producers(origins.of_body());
    if sent.iter().all(is_typed) {
        tested.extend(sent);
    }
    tested
}
