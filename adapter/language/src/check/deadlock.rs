//! Refuses a cycle in the schedule, and a recovery from a task that is scheduled after it.

use crate::laws::waits;
use crate::{Diagnostic, Task, TaskId, Workflow};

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
    let recovers_from_a_later_wave = |task: &&Task| {
        let is_later = |&source: &TaskId| workflow[source].wave > task.wave;
        task.recovery_sources.iter().any(is_later)
    };
    let suspects: Vec<_> = workflow
        .tasks
        .iter()
        .filter(recovers_from_a_later_wave)
        .collect();
    for batch in suspects.chunks(u128::BITS as usize) {
        recoveries(workflow, batch, findings);
    }
}

/// One sweep of the graph carries a bit for each task of `batch` down to all that follows it.
fn recoveries(workflow: &Workflow, batch: &[&Task], findings: &mut Vec<Diagnostic>) {
    let mut follows = vec![0_u128; workflow.tasks.len()];
    for (bit, task) in batch.iter().enumerate() {
        follows[task.id.index()] = 1 << bit;
    }
    for &id in &workflow.order {
        for edge in &workflow[id].edges {
            follows[id.index()] |= follows[edge.from.index()];
        }
    }
    for (bit, task) in batch.iter().enumerate() {
        for wait in waits::recoveries(workflow, task) {
            if wait.on != task.id && follows[wait.on.index()] >> bit & 1 == 1 {
                let source = &workflow[wait.on].name;
                let message = format!(
                    "`{}` cannot recover from `{source}`, which waits for it",
                    task.name
                );
                findings.push(Diagnostic::new("NIKA-DAG-004", wait.span, message));
            }
        }
    }
}
