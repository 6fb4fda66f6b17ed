//! Edges and tasks that spell out by hand what the language has a key for.

use rustc_hash::FxHashSet;

use super::lint_task;
use crate::expr::{Root, Template};
use crate::laws::graph;
use crate::laws::origin::Origins;
use crate::model::{EdgeKind, Predicate, Program, Recovery, Verb};
use crate::yaml::{Kind, Node};
use crate::{Diagnostic, Fix, Task, TaskId, Workflow, edit};

/// The shortest chain that reads as a loop written out.
const MIN_SHARDS: usize = 3;

pub(super) fn check(workflow: &Workflow, lints: &mut Vec<Diagnostic>) {
    unacknowledged_skips(workflow, lints);
    shards(workflow, lints);
    for task in &workflow.tasks {
        lints.extend(
            failure_path(workflow, task)
                .into_iter()
                .chain(waits_for_everything(workflow, task)),
        );
        repeated_edges(workflow, task, lints);
    }
}

fn unacknowledged_skips(workflow: &Workflow, lints: &mut Vec<Diagnostic>) {
    let skips = |id: TaskId| {
        let task = &workflow[id];
        task.for_each.is_none()
            && task
                .on_error
                .as_ref()
                .is_some_and(|handler| matches!(handler.action, Recovery::Skip))
    };
    let mut reported = FxHashSet::default();
    for task in &workflow.tasks {
        let mut values = task
            .edges
            .iter()
            .filter(|edge| edge.kind == EdgeKind::Value && skips(edge.from))
            .peekable();
        if values.peek().is_none() {
            continue;
        }
        let tested = task
            .when
            .as_deref()
            .map(|when| Origins::of(task).of_data(when))
            .unwrap_or_default();
        let tested = tested
            .into_iter()
            .filter_map(|reference| workflow.task_id(reference.name_under(&Root::Tasks)?));
        let other_edges = task
            .edges
            .iter()
            .filter(|edge| edge.kind != EdgeKind::Value)
            .map(|edge| edge.from);
        let acknowledged: FxHashSet<_> = tested.chain(other_edges).collect();
        for edge in
            values.filter(|edge| !acknowledged.contains(&edge.from) && reported.insert(edge.from))
        {
            let producer = &workflow[edge.from];
            let span = producer
                .on_error
                .as_ref()
                .map_or(producer.name.span, |handler| handler.span);
            let message = format!(
                "if `{}` is skipped, `{}` still runs and reads `null`",
                producer.name, task.name
            );
            lints.push(
                lint_task("one-obvious-way/002", producer, span, message)
                    .with_related(edge.span, "read here"),
            );
        }
    }
}

fn failure_path(workflow: &Workflow, task: &Task) -> Option<Diagnostic> {
    let edge = task
        .edges
        .iter()
        .find(|edge| edge.kind == EdgeKind::Control(Predicate::Failure))?;
    let failed = &workflow[edge.from];
    let (rule, message) = if differences(workflow, failed, task) == Some(0) {
        (
            "one-obvious-way/003",
            format!("`{}` repeats `{}` when that fails", task.name, failed.name),
        )
    } else if gives_a_constant(task) {
        (
            "one-obvious-way/004",
            format!(
                "`{}` only gives a fixed value when `{}` fails",
                task.name, failed.name
            ),
        )
    } else {
        return None;
    };
    Some(lint_task(rule, task, edge.span, message))
}

fn gives_a_constant(task: &Task) -> bool {
    let mut is_literal = true;
    task.verb
        .each_template(&mut |template| is_literal &= template.as_literal().is_some());
    is_literal
        && (graph::calls(task, "nika:jq")
            || matches!(argv(task), [program, ..] if program.text() == "echo"))
}

fn waits_for_everything(workflow: &Workflow, task: &Task) -> Option<Diagnostic> {
    let others = workflow.tasks.len() - 1;
    let terminal = task
        .edges
        .iter()
        .filter(|edge| edge.kind == EdgeKind::Control(Predicate::Terminal));
    (others > 1 && terminal.count() == others).then(|| {
        lint_task(
            "one-obvious-way/005",
            task,
            task.name.span,
            format!("`{}` waits for every other task to settle", task.name),
        )
    })
}

fn repeated_edges(workflow: &Workflow, task: &Task, lints: &mut Vec<Diagnostic>) {
    let mut terminal = task
        .edges
        .iter()
        .filter(|edge| edge.kind == EdgeKind::Control(Predicate::Terminal))
        .peekable();
    if terminal.peek().is_none() {
        return;
    }
    let bound: FxHashSet<_> = task
        .edges
        .iter()
        .filter(|edge| edge.kind == EdgeKind::Value)
        .map(|edge| edge.from)
        .collect();
    for (position, edge) in terminal
        .filter(|edge| bound.contains(&edge.from))
        .enumerate()
    {
        let producer = &workflow[edge.from].name;
        let remove = || {
            let body = workflow.document.node(task.node)?;
            let after = body.entry("after")?;
            let edit = if task.after.len() == 1 {
                edit::remove(body, after)
            } else {
                edit::remove(after.value, after.value.entry(producer)?)
            };
            Some(Fix::safe("Remove the entry", vec![edit]))
        };
        let message =
            format!("`with:` already waits for `{producer}`, and `terminal` changes nothing");
        // Two removals from one map can collide, so each pass mends one.
        let fix = (position == 0).then(remove).flatten();
        lints.push(lint_task("one-obvious-way/010", task, edge.span, message).with_fix(fix));
    }
}

fn shards(workflow: &Workflow, lints: &mut Vec<Diagnostic>) {
    // For each task that continues a chain: the chain's first task, and its length so far.
    let mut chains: Vec<Option<(TaskId, usize)>> = vec![None; workflow.tasks.len()];
    for task in workflow.order.iter().map(|&id| &workflow[id]) {
        let [edge] = task.edges.as_slice() else {
            continue;
        };
        let previous = &workflow[edge.from];
        let is_link = matches!(
            edge.kind,
            EdgeKind::Control(Predicate::Success | Predicate::Terminal)
        ) && previous.dependants.len() == 1
            && task.for_each.is_none()
            && same_call(previous, task)
            && differences(workflow, previous, task) == Some(1);
        if !is_link {
            continue;
        }
        let (first, length) = chains[previous.id.index()].unwrap_or((previous.id, 1));
        chains[task.id.index()] = Some((first, length + 1));
        if length + 1 == MIN_SHARDS {
            let first = &workflow[first];
            let message = format!(
                "`{}` starts a chain of tasks that differ in one value",
                first.name
            );
            lints.push(lint_task(
                "one-obvious-way/007",
                first,
                first.name.span,
                message,
            ));
        }
    }
}

/// Whether two tasks run one program or call one tool. Gates are each their own question.
fn same_call(one: &Task, other: &Task) -> bool {
    match (argv(one), argv(other)) {
        ([one, ..], [other, ..]) => one.text() == other.text(),
        _ => {
            !one.is_gate()
                && one
                    .verb
                    .tool()
                    .is_some_and(|tool| graph::calls(other, tool))
        }
    }
}

/// In how many values the verbs of two tasks differ, if they have the same shape.
fn differences(workflow: &Workflow, one: &Task, other: &Task) -> Option<usize> {
    fn count(one: Node, other: Node) -> Option<usize> {
        match (one.kind(), other.kind()) {
            (Kind::Map, Kind::Map) | (Kind::List, Kind::List)
                if one.children().count() != other.children().count() =>
            {
                None
            }
            (Kind::Map, Kind::Map) => {
                let pairs = one.entries().zip(other.entries());
                pairs
                    .map(|(one, other)| {
                        count(one.value, other.value).filter(|_| one.key.text() == other.key.text())
                    })
                    .sum()
            }
            (Kind::List, Kind::List) => one
                .items()
                .zip(other.items())
                .map(|(one, other)| count(one, other))
                .sum(),
            (Kind::Map | Kind::List, _) | (_, Kind::Map | Kind::List) => None,
            _ => Some(usize::from(one.text() != other.text())),
        }
    }
    let verb = |task: &Task| workflow.document.node(task.node)?.get(one.verb.as_str());
    count(verb(one)?, verb(other)?)
}

/// The task's `command:`, or nothing.
fn argv(task: &Task) -> &[Template] {
    match &task.verb {
        Verb::Exec(exec) if matches!(exec.program, Program::Command(_)) => exec.program.templates(),
        _ => &[],
    }
}
