//! Tasks that no run could start, and comparisons with statuses that do not exist.
//!
//! Each edge is judged alone, so a dead task may slip through, but a live one is never refused.

use super::origin::{Origins, observed_status};
use super::{graph, kleene};
use crate::expr::{DataKind, Expr, ExprKind, Reference, Relation};
use crate::model::{Recovery, Status, StatusSet};
use crate::{Diagnostic, Task, Workflow, suggest};

/// A condition on the statuses of more tasks than this is taken to be satisfiable.
const MAX_OBSERVED: usize = 6;

pub(super) fn check(workflow: &Workflow, errors: &mut Vec<Diagnostic>) {
    for task in &workflow.tasks {
        let origins = Origins::of(task);
        let before = errors.len();
        if task
            .edges
            .iter()
            .any(|edge| edge.pass_set() == StatusSet::ALL)
            || !task.unwinds.is_empty()
        {
            task.each_template(&mut |_, template| {
                for island in template.islands() {
                    island
                        .expr
                        .walk(&mut |expr| errors.extend(unknown_statuses(&origins, expr)));
                }
            });
        }
        if errors.len() == before {
            errors.extend(dead_edge(workflow, task).or_else(|| dead_condition(workflow, &origins)));
        }
        for finding in &mut errors[before..] {
            finding.task = Some(task.name.value.clone());
        }
    }
}

/// The statuses in which a task can settle.
pub(crate) fn outcomes(task: &Task) -> StatusSet {
    use Status::{Cancelled, Failure, Skipped, Success};
    let may_be_empty = task.for_each.as_ref().is_some_and(
        |each| !matches!(&each.items.kind, DataKind::List(items) if !items.is_empty()),
    );
    let skips_errors = task
        .on_error
        .as_ref()
        .is_some_and(|handler| matches!(handler.action, Recovery::Skip));
    match graph::switch(task) {
        Some(false) => StatusSet::of(&[Skipped, Cancelled]),
        None if task.when.is_some() => StatusSet::ALL,
        _ if may_be_empty || skips_errors => StatusSet::ALL,
        _ => StatusSet::of(&[Success, Failure, Cancelled]),
    }
}

fn dead_edge(workflow: &Workflow, task: &Task) -> Option<Diagnostic> {
    let edge = task.edges.iter().find(|edge| {
        edge.pass_set()
            .intersection(outcomes(&workflow[edge.from]))
            .is_empty()
    })?;
    let producer = &workflow[edge.from];
    let reason = if graph::switch(producer) == Some(false) {
        "is switched off with `when: false`"
    } else {
        "has no `when:` and no `on_error.skip`, so it is never skipped"
    };
    let message = format!(
        "`{}` can never run: `{}` {reason}",
        task.name, producer.name
    );
    let finding = Diagnostic::new("NIKA-DAG-006", edge.span, message);
    Some(finding.with_help("wait for an outcome that it can have, or for `terminal`"))
}

fn dead_condition(workflow: &Workflow, origins: &Origins) -> Option<Diagnostic> {
    let when = origins.task.when.as_deref()?;
    let statuses = origins
        .of_data(when)
        .into_iter()
        .filter_map(observed_status);
    let mut observed: Vec<_> = statuses.filter_map(|name| workflow.task_id(name)).collect();
    observed.sort_unstable();
    observed.dedup();
    if observed.is_empty() || observed.len() > MAX_OBSERVED {
        return None;
    }
    // A combination is a number with two bits for each observed task.
    let status =
        |combination: usize, position: usize| Status::ALL[(combination >> (2 * position)) & 3];
    let is_possible = |&combination: &usize| {
        let mut tasks = observed.iter().enumerate();
        tasks.all(|(position, &id)| outcomes(&workflow[id]).contains(status(combination, position)))
    };
    let is_false = |combination| {
        let known = |reference: &Reference| {
            let id = workflow.task_id(observed_status(reference)?)?;
            Some(
                status(combination, observed.binary_search(&id).ok()?)
                    .as_str()
                    .into(),
            )
        };
        kleene::condition(origins, &known) == Some(false)
    };
    (0..1 << (2 * observed.len()))
        .filter(is_possible)
        .all(is_false)
        .then(|| {
            let message = format!(
                "`{}` can never run: this is false however the tasks that it looks at end",
                origins.task.name
            );
            Diagnostic::new("NIKA-DAG-006", when.span, message)
                .with_help("to switch a task off on purpose, write `when: false`")
        })
}

fn unknown_statuses<'a>(origins: &Origins<'a>, expr: &'a Expr) -> Vec<Diagnostic> {
    let is_status = |expr: &'a Expr| {
        expr.as_reference()
            .is_some_and(|reference| observed_status(origins.unalias(reference)).is_some())
    };
    let compared = match &expr.kind {
        ExprKind::Relation(Relation::Equal | Relation::NotEqual, left, right)
            if is_status(right) =>
        {
            std::slice::from_ref(&**left)
        }
        ExprKind::Relation(Relation::Equal | Relation::NotEqual | Relation::In, left, right)
            if is_status(left) =>
        {
            match &right.kind {
                ExprKind::List(items) => items,
                _ => std::slice::from_ref(&**right),
            }
        }
        _ => &[],
    };
    let unknown = |literal: &Expr| {
        let word = literal
            .as_literal()?
            .as_str()
            .filter(|word| Status::from_name(word).is_none())?;
        let help = format!(
            "a status is one of {}",
            suggest::list(Status::ALL.map(Status::as_str))
        );
        Some(
            Diagnostic::new(
                "NIKA-DAG-007",
                literal.span,
                format!("`{word}` is not a status"),
            )
            .with_help(help),
        )
    };
    compared.iter().filter_map(unknown).collect()
}
