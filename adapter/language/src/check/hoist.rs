//! The fix that moves a task's stray `tasks.*` references under `with`.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::references::OUTSIDE_BOUNDARY;
use crate::expr::{Expr, Reference, Root, is_identifier};
use crate::model::Surface;
use crate::yaml::{Kind, Node, Style};
use crate::{Diagnostic, Edit, Fix, Span, Task, Workflow, edit};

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
    let mut edits = Vec::new();
    task.each_template(&mut |surface, template| {
        if matches!(surface, Surface::With(_) | Surface::Recover) || template.file.is_some() {
            return;
        }
        template.each_reference(&mut |reference| {
            let Some((steps, mut name)) = binding_for(reference) else {
                return;
            };
            let name = names.entry(reference.prefix(steps)).or_insert_with(|| {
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
    Some(Fix::safe("Read it through `with`", edits))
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
