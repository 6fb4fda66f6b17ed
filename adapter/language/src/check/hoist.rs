//! The fix that moves a task's stray `tasks.*` references under `with`.
//!
//! Each binding is an edge. So the fix is not offered where that would make a cycle or a task that
//! never runs, and it is not safe where the task would run after fewer outcomes than it waits for
//! or reads.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::references::OUTSIDE_BOUNDARY;
use crate::expr::{Expr, Reference, Root, is_identifier};
use crate::laws::liveness;
use crate::model::{EdgeKind, StatusSet, Surface};
use crate::yaml::{Kind, Node, Style};
use crate::{Diagnostic, Edit, Fix, Span, Task, TaskId, Workflow, edit};

/// How many of a task's findings carry the fix, which mends them all.
const CARRIERS: usize = 16;

/// Adds the fix to those of `findings`, which are all about `task`, that it mends.
pub(super) fn offer(workflow: &Workflow, task: &Task, findings: &mut [Diagnostic]) {
    let mut strays = findings
        .iter_mut()
        .filter(|finding| finding.code == OUTSIDE_BOUNDARY)
        .peekable();
    let Some(fix) = strays.peek().and_then(|_| hoist(workflow, task)) else {
        return;
    };
    let mended: FxHashSet<usize> = fix.edits.iter().map(|edit| edit.span.start).collect();
    for finding in strays
        .filter(|finding| mended.contains(&finding.span.start))
        .take(CARRIERS)
    {
        finding.fixes.push(fix.clone());
    }
}

fn hoist(workflow: &Workflow, task: &Task) -> Option<Fix> {
    let body = workflow
        .document
        .node(task.node)
        .filter(|_| !task.is_cleanup())?;
    // Binding names by what they read, the task's own first.
    let mut names: IndexMap<String, String> = IndexMap::new();
    for binding in task
        .with
        .iter()
        .filter(|binding| is_identifier(&binding.name))
    {
        let reference = binding.value.as_expr().and_then(Expr::as_reference);
        names
            .extend(reference.map(|reference| (reference.to_string(), binding.name.value.clone())));
    }
    let existing = names.len();
    let mut taken: FxHashSet<String> = task
        .with
        .iter()
        .map(|binding| binding.name.value.clone())
        .collect();
    let possible = workflow.possible_producers(task);
    let mut judged = FxHashMap::default();
    let (mut edits, mut edges) = (Vec::new(), Vec::new());
    task.each_template(&mut |surface, template| {
        if matches!(surface, Surface::With(_) | Surface::Recover) || template.file.is_some() {
            return;
        }
        template.each_reference(&mut |reference| {
            let Some((steps, mut name)) = binding_for(reference) else {
                return;
            };
            let source = reference.prefix(steps);
            let can_bind = *judged.entry(source.clone()).or_insert_with(|| {
                let made = edges_for(workflow, reference);
                let made = made.filter(|made| made.iter().all(|(from, _)| possible[from.index()]));
                made.map(|made| edges.extend(made)).is_some()
            });
            if !can_bind {
                return;
            }
            let name = names.entry(source).or_insert_with(|| {
                while !is_identifier(&name) || !taken.insert(name.clone()) {
                    name.push_str("_value");
                }
                name
            });
            let span = Span::new(reference.root_span.start, reference.steps[steps - 1].end);
            edits.push(Edit::replace(span, format!("with.{name}")));
        });
    });
    let declare =
        |(source, name)| format!("{name}: {}", edit::quote(&format!("${{{{ {source} }}}}")));
    let declarations: Vec<String> = names.iter().skip(existing).map(declare).collect();
    if !declarations.is_empty() {
        edits.push(add_bindings(body, &declarations)?);
    }
    let waits = task.edges.iter().map(|edge| (edge.from, edge.kind));
    let before = admitted(workflow, waits.clone());
    let after = admitted(workflow, waits.chain(edges.iter().copied()));
    // Reading a producer's output, say, would rule out the failure that its status is read for.
    let keeps_its_outcomes = |&(from, kind): &(TaskId, EdgeKind)| {
        let alone = || liveness::outcomes(&workflow[from]).intersection(kind.pass_set());
        after[&from] == before.get(&from).copied().unwrap_or_else(alone)
    };
    after
        .values()
        .all(|statuses| !statuses.is_empty())
        .then(|| Fix {
            title: "Read it through `with`".to_owned(),
            edits,
            safe: edges.iter().all(keeps_its_outcomes),
        })
}

/// The edges that binding `reference` would make, unless it names something that does not exist.
fn edges_for(workflow: &Workflow, reference: &Reference) -> Option<Vec<(TaskId, EdgeKind)>> {
    if let Some(group) = reference.name_under(&Root::Group) {
        let members = workflow.groups.get(group.as_str())?.iter();
        return Some(members.map(|&member| (member, EdgeKind::FanIn)).collect());
    }
    let (producer, field) = (workflow.task(reference.name()?)?, reference.field()?);
    let exists = producer.readable_fields().any(|known| known == field.value);
    exists.then(|| vec![(producer.id, producer.edge_for(field))])
}

/// For each producer, the outcomes that all of `edges` from it let through.
fn admitted(
    workflow: &Workflow,
    edges: impl Iterator<Item = (TaskId, EdgeKind)>,
) -> BTreeMap<TaskId, StatusSet> {
    let mut admitted = BTreeMap::new();
    for (from, kind) in edges {
        let statuses = admitted
            .entry(from)
            .or_insert_with(|| liveness::outcomes(&workflow[from]));
        *statuses = statuses.intersection(kind.pass_set());
    }
    admitted
}

/// How many of the steps to bind, and a name for them. The rest stay, since they may be guarded.
fn binding_for(reference: &Reference) -> Option<(usize, String)> {
    let name = reference.name().filter(|name| is_identifier(name))?;
    match &reference.root {
        Root::Group => Some((1, name.value.clone())),
        Root::Tasks => match reference
            .field()
            .filter(|field| is_identifier(field))?
            .as_str()
        {
            "output" => Some((2, name.value.clone())),
            field => Some((2, format!("{name}_{field}"))),
        },
        _ => None,
    }
}

fn add_bindings(body: Node<'_>, declarations: &[String]) -> Option<Edit> {
    let line_break = |node: Node<'_>| {
        [
            edit::newline(node.document().text()),
            &edit::indent_of(node),
        ]
        .concat()
    };
    if let Some(with) = body.get("with") {
        let separator = if with.style() == Style::Block {
            line_break(with)
        } else {
            ", ".to_owned()
        };
        return (with.kind() == Kind::Map)
            .then(|| edit::append(with, &declarations.join(&separator)));
    }
    let value = if body.style() == Style::Block {
        let deeper = line_break(body) + "  ";
        [deeper.as_str(), &declarations.join(&deeper)].concat()
    } else {
        format!("{{ {} }}", declarations.join(", "))
    };
    Some(edit::insert_before(
        body,
        body.entries().next()?,
        "with",
        &value,
    ))
}
