//! Finds tasks that would wait for each other forever.

use crate::expr::Root;
use crate::model::Predicate;
use crate::{Diagnostic, Span, Task, TaskId, Workflow};

/// How many tasks of a cycle a message names.
const NAMED: usize = 12;

/// One reason for a task to wait for another.
#[derive(Clone, Copy)]
struct Wait {
    task: TaskId,
    on: TaskId,
    span: Span,
    is_recovery: bool,
}

/// Cleanup and recovery schedule nothing, yet each waits for a task to settle. They are looked at
/// only once the schedule itself has no cycle, so that they cannot hide one.
pub(super) fn check(workflow: &Workflow, findings: &mut Vec<Diagnostic>) {
    let is_acyclic = workflow.order.len() == workflow.tasks.len();
    let waits_outside = |task: &Task| !task.unwinds.is_empty() || !task.recovery_sources.is_empty();
    if is_acyclic && !workflow.tasks.iter().any(waits_outside) {
        return;
    }
    let waits: Vec<Vec<Wait>> = workflow
        .tasks
        .iter()
        .map(|task| waits_of(workflow, task, is_acyclic))
        .collect();
    let blocked = blocked(&waits);
    // Each blocked task waits for another, so following those waits from any of them ends in a cycle.
    let mut visited = vec![false; waits.len()];
    for start in (0..waits.len()).filter(|&index| blocked[index] > 0) {
        let mut path: Vec<Wait> = Vec::new();
        let mut at = start;
        while !std::mem::replace(&mut visited[at], true)
            && let Some(&wait) = waits[at].iter().find(|wait| blocked[wait.on.index()] > 0)
        {
            path.push(wait);
            at = wait.on.index();
        }
        if let Some(entry) = path.iter().position(|wait| wait.task.index() == at) {
            findings.push(report(workflow, &mut path[entry..]));
        }
    }
}

fn waits_of(workflow: &Workflow, task: &Task, beyond_schedule: bool) -> Vec<Wait> {
    let wait = |on, span, is_recovery| Wait {
        task: task.id,
        on,
        span,
        is_recovery,
    };
    let mut waits: Vec<Wait> = task
        .edges
        .iter()
        .map(|edge| wait(edge.from, edge.span, false))
        .collect();
    if !beyond_schedule {
        return waits;
    }
    for after in task
        .after
        .iter()
        .filter(|after| *after.predicate == Predicate::Unwind)
    {
        waits.extend(
            workflow
                .task_id(&after.task)
                .map(|on| wait(on, after.task.span, false)),
        );
    }
    if let Some(recover) = task.recover() {
        recover.each_reference(&mut |reference| {
            let source = reference
                .name_under(&Root::Tasks)
                .and_then(|name| workflow.task_id(name));
            waits.extend(source.map(|on| wait(on, reference.span(), true)));
        });
    }
    waits
}

/// For each task, how many of its waits can never end.
fn blocked(waits: &[Vec<Wait>]) -> Vec<usize> {
    let mut waiters = vec![Vec::new(); waits.len()];
    for wait in waits.iter().flatten() {
        waiters[wait.on.index()].push(wait.task.index());
    }
    let mut blocked: Vec<usize> = waits.iter().map(Vec::len).collect();
    let mut free: Vec<usize> = (0..waits.len())
        .filter(|&index| blocked[index] == 0)
        .collect();
    while let Some(index) = free.pop() {
        for &waiter in &waiters[index] {
            blocked[waiter] -= 1;
            if blocked[waiter] == 0 {
                free.push(waiter);
            }
        }
    }
    blocked
}

fn report(workflow: &Workflow, cycle: &mut [Wait]) -> Diagnostic {
    cycle.rotate_left(cycle.iter().position(|wait| wait.is_recovery).unwrap_or(0));
    let (first, name) = (cycle[0], |id: TaskId| workflow[id].name.as_str());
    let (task, on) = (name(first.task), name(first.on));
    let finding = if first.is_recovery {
        let message = format!("`{task}` cannot recover from `{on}`, which may be waiting for it");
        Diagnostic::new("NIKA-DAG-004", first.span, message)
    } else if cycle.len() == 1 {
        Diagnostic::new(
            "NIKA-DAG-001",
            first.span,
            format!("`{task}` waits for itself"),
        )
    } else {
        let mut names: Vec<&str> = cycle
            .iter()
            .take(NAMED)
            .map(|wait| name(wait.task))
            .collect();
        names.extend((cycle.len() > NAMED).then_some("…"));
        let message = format!(
            "these tasks wait for each other: {} → {task}",
            names.join(" → ")
        );
        Diagnostic::new("NIKA-DAG-001", first.span, message)
    };
    cycle
        .iter()
        .take(NAMED)
        .skip(1)
        .fold(finding, |finding, wait| {
            finding.with_related(wait.span, format!("`{}` waits here", name(wait.task)))
        })
}
