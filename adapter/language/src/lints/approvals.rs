//! Gates that ask less than their author may think.

use super::lint_task;
use crate::catalogue::MAX_APPROVALS;
use crate::laws::survey::{Effects, Survey};
use crate::laws::{consent, graph, trifecta};
use crate::{Diagnostic, Task};

const CLASSES: [(Effects, &str); 4] = [
    (Effects::EXEC, "programs"),
    (Effects::WRITE, "file changes"),
    (Effects::NET, "requests"),
    (Effects::MCP, "MCP calls"),
];

pub(super) fn check(survey: &Survey, lints: &mut Vec<Diagnostic>) {
    let workflow = survey.workflow;
    for (gate, task) in trifecta::skippable(survey) {
        let message = format!(
            "if `{}` is skipped, `{}` runs and untrusted content reaches an effect with nobody asked",
            gate.name, task.name
        );
        lints.push(lint_task("approval/005", gate, gate.name.span, message));
    }
    let gates: Vec<_> = workflow
        .tasks
        .iter()
        .filter(|task| task.is_gate() && graph::switch(task) != Some(false))
        .collect();
    if gates.is_empty() {
        return;
    }
    // The effects downstream of each task, up to the next gate.
    let mut released = vec![Effects::default(); workflow.tasks.len()];
    for task in workflow
        .order
        .iter()
        .rev()
        .map(|&id| &workflow[id])
        .filter(|task| !task.is_gate())
    {
        let effects = released[task.id.index()].with(survey.effects(task.id));
        for before in graph::predecessors(task) {
            released[before.index()] = released[before.index()].with(effects);
        }
    }
    for gate in &gates {
        let released = released[gate.id.index()];
        lints.extend(
            approves_itself(gate, released)
                .into_iter()
                .chain(mixed(gate, released)),
        );
    }
    for (gate, task) in consent::past_a_childs_gate(survey) {
        let message = format!(
            "`{}` would have its effects even if `{}` were refused, and no called workflow's gate stops them",
            task.name, gate.name
        );
        lints.push(lint_task("approval/004", task, task.name.span, message));
    }
    if let Some(gate) = gates.get(MAX_APPROVALS) {
        let message = format!(
            "the workflow has {} gates, and a run may ask about {MAX_APPROVALS}",
            gates.len()
        );
        lints.push(lint_task("approval/003", gate, gate.name.span, message));
    }
}

fn approves_itself(gate: &Task, released: Effects) -> Option<Diagnostic> {
    let default =
        graph::arg(gate, "default").filter(|default| default.as_scalar() == Some(&true.into()))?;
    let message = format!(
        "with nobody present, `{}` takes `default: true` and its side effects run",
        gate.name
    );
    released
        .any(Effects::EGRESS)
        .then(|| lint_task("approval/001", gate, default.span, message))
}

fn mixed(gate: &Task, released: Effects) -> Option<Diagnostic> {
    let classes: Vec<_> = CLASSES
        .iter()
        .filter(|(class, _)| released.any(*class))
        .map(|(_, name)| *name)
        .collect();
    let (last, others) = classes
        .split_last()
        .filter(|(_, others)| !others.is_empty())?;
    let message = format!(
        "one answer to `{}` releases {} and {last}",
        gate.name,
        others.join(", ")
    );
    Some(lint_task("approval/002", gate, gate.name.span, message))
}
