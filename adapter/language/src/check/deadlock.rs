//! Refuses a cycle in the schedule, and a recovery from a task that is scheduled after it.

use crate::laws::{sweep, waits};
use crate::{Diagnostic, Workflow};

pub(super) fn check(workflow: &Workflow, findings: &mut Vec<Diagnostic>) {
    if workflow.order.len() < workflow.tasks.len() {
        let edges = workflow
            .tasks
            .iter()
            .map(|task| waits::edges(task).collect());
        let cycles = waits::cycles(&edges.collect::<Vec<_>>());
        findings.extend(
            cycles
                .iter()
                .map(|cycle| waits::describe("NIKA-DAG-001", workflow, cycle)),
        );
    }
    let recoveries = workflow
        .tasks
        .iter()
        .flat_map(|task| waits::recoveries(workflow, task));
    let suspects: Vec<_> = recoveries
        .filter(|wait| workflow[wait.on].wave > workflow[wait.task].wave)
        .collect();
    let pairs: Vec<_> = suspects.iter().map(|wait| (wait.task, wait.on)).collect();
    for (wait, is_downstream) in suspects.iter().zip(sweep::are_ordered(workflow, &pairs)) {
        if is_downstream {
            let (task, source) = (&workflow[wait.task].name, &workflow[wait.on].name);
            let message = format!("`{task}` cannot recover from `{source}`, which waits for it");
            findings.push(Diagnostic::new("NIKA-DAG-004", wait.span, message));
        }
    }
}
