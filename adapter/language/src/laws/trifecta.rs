//! Where private files can be read and data can leave, a person stands between untrusted content
//! and every effect that it reaches.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{self, Flow, Spread};
use super::origin::Origins;
use super::survey::{Effects, Survey};
use super::{consent, graph, kleene};
use crate::expr::{Data, Reference};
use crate::model::Status;
use crate::permits::{self, Exec, Permits};
use crate::{Diagnostic, Task, TaskId, Workflow};

pub(super) fn check(survey: &Survey, errors: &mut Vec<Diagnostic>) {
    if !can_leak(&survey.permits) {
        return;
    }
    let workflow = survey.workflow;
    let (spread, gated) = (spread(survey), gated(workflow));
    let mut judged = FxHashSet::default();
    for arrival in &spread.arrivals {
        let sink = &workflow[arrival.by];
        if !is_sink(survey, sink.id) || gated[sink.id.index()] || !judged.insert(sink.id) {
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

/// Gates that the law relies on and that a `when` can skip, each with a task that runs even so.
pub(crate) fn skippable<'a>(survey: &Survey<'a>) -> Vec<(&'a Task, &'a Task)> {
    let workflow = survey.workflow;
    if !(can_leak(&survey.permits) && workflow.tasks.iter().any(can_be_skipped)) {
        return Vec::new();
    }
    let (lawful, held) = (gated(workflow), gated_unless(workflow, runs_if_skipped));
    // The sinks that only such a gate holds, and then the tasks on the way to them.
    let mut is_exposed = vec![false; workflow.tasks.len()];
    for arrival in &spread(survey).arrivals {
        is_exposed[arrival.by.index()] = is_sink(survey, arrival.by) && lawful[arrival.by.index()];
    }
    let mut found = FxHashMap::default();
    for task in workflow.order.iter().rev().map(|&id| &workflow[id]) {
        if !is_exposed[task.id.index()] || held[task.id.index()] {
            continue;
        }
        for from in graph::predecessors(task).filter(|from| !held[from.index()]) {
            if runs_if_skipped(&workflow[from], task) {
                found.insert(from, (&workflow[from], task));
            } else if !blocks(&workflow[from]) {
                is_exposed[from.index()] = true;
            }
        }
    }
    found.into_values().collect()
}

/// Where untrusted content goes.
fn spread(survey: &Survey) -> Spread {
    let workflow = survey.workflow;
    let tasks = workflow.tasks.iter().map(|task| task.id);
    let sources = tasks.filter(|&id| has(survey, id, Effects::INGRESS));
    Flow::of(workflow).spread(sources, |id| !graph::is_confirmation(&workflow[id]))
}

fn is_sink(survey: &Survey, id: TaskId) -> bool {
    has(survey, id, Effects::EGRESS) && graph::switch(&survey.workflow[id]) != Some(false)
}

/// A called workflow is judged by its own permits and its own gates.
fn has(survey: &Survey, id: TaskId, kinds: Effects) -> bool {
    survey.effects(id).any(kinds) && survey.workflow[id].verb.child().is_none()
}

fn can_be_skipped(gate: &Task) -> bool {
    gate.when.is_some() && graph::switch(gate) != Some(true) && blocks(gate)
}

/// Whether `task` is sure to run after `gate` was skipped.
fn runs_if_skipped(gate: &Task, task: &Task) -> bool {
    let mut edges = task.edges.iter().filter(|edge| edge.from == gate.id);
    let known = |reference: &Reference| consent::reading(gate, Status::Skipped, reference);
    can_be_skipped(gate)
        && edges.all(|edge| edge.pass_set().contains(Status::Skipped))
        && (task.when.is_none() || kleene::condition(&Origins::of(task), &known) == Some(true))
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
    gated_unless(workflow, |_, _| false)
}

/// As [`gated`], where a gate does not count for a task that it `lets_by`.
fn gated_unless(workflow: &Workflow, lets_by: impl Fn(&Task, &Task) -> bool) -> Vec<bool> {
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
                || blocks(from)
                    && !lets_by(from, task)
                    && (graph::is_confirmation(from) || tested.contains(&from.id))
        });
        let has_answer = |id: TaskId| routes[id.index()].give_an_answer;
        let decides = |&id: &TaskId| has_answer(id) && !lets_by(&workflow[id], task);
        gated[task.id.index()] = are_held || pass_a_gate && tested.iter().any(decides);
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
