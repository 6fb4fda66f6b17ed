//! Finds tasks that wait for each other.

use crate::expr::Root;
use crate::model::Predicate;
use crate::{Diagnostic, Span, Task, TaskId, Workflow};

/// How many tasks of a cycle a message names.
const NAMED: usize = 12;

/// One reason for a task to wait for another.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub(crate) task: TaskId,
    pub(crate) on: TaskId,
    pub(crate) span: Span,
    pub(crate) reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    /// An edge of the schedule.
    Edge,
    Cleanup,
    Recovery,
}

impl Wait {
    fn new(task: &Task, on: TaskId, span: Span, reason: Reason) -> Self {
        let task = task.id;
        Self {
            task,
            on,
            span,
            reason,
        }
    }
}

pub(crate) fn edges(task: &Task) -> impl Iterator<Item = Wait> {
    task.edges
        .iter()
        .map(|edge| Wait::new(task, edge.from, edge.span, Reason::Edge))
}

pub(crate) fn cleanups(workflow: &Workflow, task: &Task) -> impl Iterator<Item = Wait> {
    let unwinds = task
        .after
        .iter()
        .filter(|after| *after.predicate == Predicate::Unwind);
    unwinds.filter_map(|after| {
        let on = workflow.task_id(&after.task)?;
        Some(Wait::new(task, on, after.task.span, Reason::Cleanup))
    })
}

pub(crate) fn recoveries(workflow: &Workflow, task: &Task) -> Vec<Wait> {
    let mut waits = Vec::new();
    if let Some(recover) = task.recover() {
        recover.each_reference(&mut |reference| {
            let source = reference
                .name_under(&Root::Tasks)
                .and_then(|name| workflow.task_id(name));
            waits.extend(source.map(|on| Wait::new(task, on, reference.span(), Reason::Recovery)));
        });
    }
    waits
}

/// Cycles among `waits`, which holds those of each task. No task is in two of them.
pub(crate) fn cycles(waits: &[Vec<Wait>]) -> Vec<Vec<Wait>> {
    let blocked = blocked(waits);
    let mut cycles = Vec::new();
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
            cycles.push(path.split_off(entry));
        }
    }
    cycles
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

/// A finding at the first wait of `cycle`, which points at the others.
pub(crate) fn describe(code: &'static str, workflow: &Workflow, cycle: &[Wait]) -> Diagnostic {
    let name = |wait: &Wait| workflow[wait.task].name.as_str();
    let first = name(&cycle[0]);
    let message = if cycle.len() == 1 {
        format!("`{first}` waits for itself")
    } else {
        let mut names: Vec<&str> = cycle.iter().take(NAMED).map(name).collect();
        names.extend((cycle.len() > NAMED).then_some("…"));
        format!(
            "these tasks wait for each other: {} → {first}",
            names.join(" → ")
        )
    };
    let finding = Diagnostic::new(code, cycle[0].span, message).in_task(first);
    let others = cycle.iter().take(NAMED).skip(1);
    others.fold(finding, |finding, wait| {
        finding.with_related(wait.span, format!("`{}` waits here", name(wait)))
    })
}
