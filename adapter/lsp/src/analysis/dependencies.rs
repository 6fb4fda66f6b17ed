//! The tasks that a task waits for, and those that wait for it.

use std::collections::BTreeMap;

use holdpoint_language::model::Predicate;
use holdpoint_language::{Span, Task, TaskId, Workflow};

/// Other tasks in source order, each with the places where the waiting task names its producer.
pub(crate) type Links = BTreeMap<TaskId, Vec<Span>>;

pub(crate) fn producers(workflow: &Workflow, task: &Task) -> Links {
    group(waits(workflow, task))
}

pub(crate) fn consumers(workflow: &Workflow, task: &Task) -> Links {
    let consumers = task.dependants.iter().chain(&task.cleanups);
    group(consumers.flat_map(|&consumer| {
        let waits = waits(workflow, &workflow[consumer]);
        waits.filter_map(move |(producer, span)| (producer == task.id).then_some((consumer, span)))
    }))
}

fn waits<'a>(workflow: &'a Workflow, task: &'a Task) -> impl Iterator<Item = (TaskId, Span)> {
    let unwinds = task
        .after
        .iter()
        .filter(|after| *after.predicate == Predicate::Unwind);
    let unwinds =
        unwinds.filter_map(|after| Some((workflow.task_id(&after.task)?, after.task.span)));
    task.edges
        .iter()
        .map(|edge| (edge.from, edge.span))
        .chain(unwinds)
}

fn group(waits: impl Iterator<Item = (TaskId, Span)>) -> Links {
    let mut links = Links::new();
    for (task, span) in waits {
        links.entry(task).or_default().push(span);
    }
    for spans in links.values_mut() {
        spans.sort_unstable();
        spans.dedup();
    }
    links
}
