//! A "no" at a confirmation triggers no effect.
//!
//! A refused prompt succeeds with the value `false`, so merely waiting for it stops nothing.

use std::collections::VecDeque;

use serde_json::Value;

use super::origin::Origins;
use super::survey::{Effects, Survey};
use super::{graph, kleene};
use crate::expr::{Reference, Root};
use crate::model::Status;
use crate::{Diagnostic, Edit, Fix, Task, TaskId, Workflow, edit};

pub(super) fn check(survey: &Survey, errors: &mut Vec<Diagnostic>) {
    let workflow = survey.workflow;
    // The gate whose walk last came to each task.
    let mut visitor: Vec<Option<TaskId>> = vec![None; workflow.tasks.len()];
    let mut reported = vec![false; workflow.tasks.len()];
    for gate in workflow
        .tasks
        .iter()
        .filter(|task| graph::is_confirmation(task))
    {
        let mut open = VecDeque::from([gate]);
        while let Some(from) = open.pop_front() {
            for task in from
                .dependants
                .iter()
                .chain(&from.cleanups)
                .map(|&id| &workflow[id])
            {
                let is_new = visitor[task.id.index()].replace(gate.id) != Some(gate.id);
                if !is_new || !runs_after_refusal(workflow, gate, task) {
                    continue;
                }
                if !survey.effects(task.id).any(Effects::EGRESS) {
                    open.push_back(task);
                } else if !std::mem::replace(&mut reported[task.id.index()], true) {
                    errors.push(unguarded(workflow, gate, task));
                }
            }
        }
    }
}

/// Whether nothing in `task` itself could close the route from a refused `gate`.
fn runs_after_refusal(workflow: &Workflow, gate: &Task, task: &Task) -> bool {
    let waits_for_another_outcome = task
        .edges
        .iter()
        .any(|edge| edge.from == gate.id && !edge.pass_set().contains(Status::Success));
    let child = task.verb.child().and_then(|child| child.workflow.as_ref());
    let asks_again = graph::is_confirmation(task)
        || child.is_some_and(|child| child.tasks.iter().any(graph::is_confirmation));
    if waits_for_another_outcome || asks_again {
        return false;
    }
    let Some(when) = task.when.as_deref() else {
        return true;
    };
    let refusal = |reference: &Reference| {
        reference
            .name_under(&Root::Tasks)
            .filter(|name| name.value == gate.name.value && reference.steps.len() == 2)?;
        match reference.field()?.as_str() {
            "output" if gate.for_each.is_none() => Some(Value::Bool(false)),
            "status" => Some(Status::Success.as_str().into()),
            _ => None,
        }
    };
    let origins = Origins::of(task);
    // An undecided condition gets the benefit of the doubt only if the answer could reach it.
    let may_carry_answer = |reference: &Reference| match reference.name_under(&Root::Tasks) {
        Some(name) => workflow
            .task(name)
            .is_none_or(|read| read.id == gate.id || read.wave > gate.wave),
        None => reference.root == Root::Group,
    };
    let verdict = graph::switch(task).or_else(|| kleene::condition(&origins, &refusal));
    verdict.unwrap_or_else(|| !origins.of_data(when).into_iter().any(may_carry_answer))
}

fn unguarded(workflow: &Workflow, gate: &Task, task: &Task) -> Diagnostic {
    let (gate_name, name) = (&gate.name, &task.name);
    let message = format!("`{name}` would run even if `{gate_name}` were refused");
    let help = format!(
        "a refusal succeeds with the value `false`: bind `approved: ${{{{ tasks.{gate_name}.output }}}}` in `with:`, \
         and add `when: ${{{{ with.approved == true }}}}`"
    );
    let fix = guard(workflow, gate, task).map(|edits| {
        Fix::suggested(
            format!("Run `{name}` only if `{gate_name}` is approved"),
            edits,
        )
    });
    Diagnostic::new("NIKA-SEC-014", name.span, message)
        .with_related(gate_name.span, "the gate")
        .with_help(help)
        .with_fix(fix)
        .in_task(name)
}

/// Edits that bind the gate's answer in `task` and test it.
fn guard(workflow: &Workflow, gate: &Task, task: &Task) -> Option<Vec<Edit>> {
    if task.is_cleanup() || gate.for_each.is_some() {
        return None;
    }
    let body = workflow.document.node(task.node)?;
    let verb = body.entry(task.verb.as_str())?;
    let answer = format!("tasks.{}.output", gate.name);
    let bound = task.with.iter().find(|field| {
        let reference = field.value.as_expr().and_then(|expr| expr.as_reference());
        reference.is_some_and(|reference| super::origin::dotted(reference) == answer)
    });
    let mut edits = Vec::new();
    let name = if let Some(field) = bound {
        field.name.value.clone()
    } else {
        let name = ["approved".to_owned(), format!("{}_approved", gate.name)]
            .into_iter()
            .find(|name| task.binding(name).is_none())?;
        let value = edit::quote(&format!("${{{{ {answer} }}}}"));
        edits.push(match body.get("with") {
            Some(with) => edit::set(with, &name, &value),
            None => edit::insert_before(body, verb, "with", &format!("{{ {name}: {value} }}")),
        });
        name
    };
    let earlier = task.when.as_ref().and_then(|when| {
        when.as_template()?
            .text()
            .trim()
            .strip_prefix("${{")?
            .strip_suffix("}}")
    });
    let also = earlier
        .map(|earlier| format!(" && ({})", earlier.trim()))
        .unwrap_or_default();
    let when = edit::quote(&format!("${{{{ with.{name} == true{also} }}}}"));
    let test = if task.when.is_some() {
        edit::set(body, "when", &when)
    } else {
        edit::insert_before(body, verb, "when", &when)
    };
    // Editors do not agree on the order of two insertions at one place.
    match edits
        .first_mut()
        .filter(|binding| binding.span == test.span)
    {
        Some(binding) => binding.text.push_str(&test.text),
        None => edits.push(test),
    }
    Some(edits)
}
