//! No program runs downstream of the network.

use super::{flow, graph};
use crate::model::Verb;
use crate::{Diagnostic, Task, TaskId, Workflow};

pub(super) fn check(workflow: &Workflow, errors: &mut Vec<Diagnostic>) {
    let uses_network =
        |task: &Task| graph::calls(task, "nika:fetch") || graph::calls(task, "nika:notify");
    // For each task downstream of the network: the task before it on the way, and the first one.
    let mut reached: Vec<Option<(TaskId, TaskId)>> = vec![None; workflow.tasks.len()];
    for task in workflow.order.iter().map(|&id| &workflow[id]) {
        let scheduled = task.edges.iter().map(|edge| edge.from);
        let way = scheduled
            .chain(read_by_cleanup(workflow, task))
            .find_map(|from| {
                let origin = if uses_network(&workflow[from]) {
                    from
                } else {
                    reached[from.index()]?.1
                };
                Some((from, origin))
            });
        reached[task.id.index()] = way;
        if let (Verb::Exec(_), Some((_, origin))) = (&task.verb, way) {
            let back = |&id: &TaskId| Some(reached[id.index()].filter(|_| id != origin)?.0);
            let route = graph::route(workflow, std::iter::successors(Some(task.id), back));
            let finding = Diagnostic::new("NIKA-SEC-015", task.verb_span, format!("a program runs after the network is used: {route}"))
                .with_related(workflow[origin].name.span, "this task uses the network")
                .with_help("outside content must not reach a program: use a builtin for this step, or run it first");
            errors.push(finding.in_task(&task.name));
        }
    }
}

/// Cleanup is outside the schedule, so it counts only the producers whose content it takes.
fn read_by_cleanup(workflow: &Workflow, task: &Task) -> Vec<TaskId> {
    if task.unwinds.is_empty() {
        return Vec::new();
    }
    flow::reads(task)
        .flat_map(|(reference, _)| flow::producers(workflow, reference))
        .collect()
}
