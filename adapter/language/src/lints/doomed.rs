//! Tasks that the language accepts, but that cannot succeed.

use holdpoint_protocol::call::Program as RenderedProgram;
use rustc_hash::FxHashMap;

use super::lint_task;
use crate::laws::survey::{Basis, Survey};
use crate::laws::{arguments, liveness};
use crate::model::{Program, Verb};
use crate::permits::{self, Grant};
use crate::{Diagnostic, Task, Workflow};

pub(super) fn check(survey: &Survey, lints: &mut Vec<Diagnostic>) {
    let workflow = survey.workflow;
    for task in &workflow.tasks {
        lints.extend(
            blocklisted(task)
                .into_iter()
                .chain(contradiction(workflow, task)),
        );
        if let Some((builtin, invoke, span)) = arguments::builtin_call(task) {
            let faults = arguments::faults(builtin, invoke)
                .into_iter()
                .filter(|fault| !fault.is_static);
            lints.extend(faults.map(|fault| {
                arguments::describe("doomed/001", &fault, builtin, invoke, span).in_task(&task.name)
            }));
        }
    }
    // With no block at all, the error already says what is needed.
    for need in survey.needs.iter().filter(|_| workflow.permits.is_some()) {
        if need.is_static()
            || need.in_child
            || need.basis == Basis::Loaded
            || need.is_met_by(&survey.permits)
        {
            continue;
        }
        let message = match &need.grant {
            Grant::Host(_) if need.basis == Basis::Outline => survey.permits.why_not(&need.grant),
            grant => format!(
                "whatever this gives will be refused, since `permits.{}` is empty",
                grant.keys().join(".")
            ),
        };
        let lint = lint_task("doomed/001", &workflow[need.task], need.span, message);
        lints.push(
            lint.with_help(
                "add the permit; `holdpoint check --infer-permits` shows what is needed",
            ),
        );
    }
}

fn blocklisted(task: &Task) -> Option<Diagnostic> {
    let Verb::Exec(exec) = &task.verb else {
        return None;
    };
    let Program::Shell(line) = &exec.program else {
        return None;
    };
    let refusal =
        permits::check_blocklist(&RenderedProgram::Shell(line.text().to_owned())).err()?;
    Some(
        lint_task("doomed/001", task, line.span, refusal.message)
            .with_help("do that step outside the workflow"),
    )
}

fn contradiction(workflow: &Workflow, task: &Task) -> Option<Diagnostic> {
    let mut admitted = FxHashMap::default();
    let edge = task
        .edges
        .iter()
        .filter(|_| task.edges.len() > 1)
        .find(|edge| {
            let outcomes = liveness::outcomes(&workflow[edge.from]);
            let admitted = admitted.entry(edge.from).or_insert(outcomes);
            *admitted = admitted.intersection(edge.pass_set());
            // An edge that is dead by itself is an error already.
            admitted.is_empty() && !outcomes.intersection(edge.pass_set()).is_empty()
        })?;
    let message = format!(
        "no outcome of `{}` satisfies all of the edges from it, so `{}` never runs",
        workflow[edge.from].name, task.name
    );
    Some(lint_task("doomed/002", task, edge.span, message))
}
