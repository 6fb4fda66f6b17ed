//! Where the thing under the cursor comes from.

use std::path::PathBuf;

use holdpoint_language::expr::{Reference, Root};
use holdpoint_language::{Span, Task, Workflow};

use super::links::{self, Target};
use super::symbol;
use super::templates::reference_at;

pub(crate) enum Definition {
    Here(Vec<Span>),
    Elsewhere(PathBuf, Span),
}

pub(crate) fn at(workflow: &Workflow, offset: usize) -> Option<Definition> {
    if let Some((symbol, _)) = symbol::at(workflow, offset) {
        let (home, spans) = symbol::declarations(workflow, &symbol);
        let first = *spans.first()?;
        return Some(if std::ptr::eq(home, workflow) {
            Definition::Here(spans)
        } else {
            Definition::Elsewhere(home.path.clone(), first)
        });
    }
    if let Some((task, reference)) = reference_at(workflow, offset) {
        return in_reference(workflow, task, reference, offset);
    }
    let mut links = links::in_task(workflow, workflow.task_at(offset)?).into_iter();
    match links.find(|link| link.span.touches(offset))?.target {
        Target::File(path) => Some(Definition::Elsewhere(path, Span::default())),
        Target::Page(_) => None,
    }
}

/// `item` leads to its list, an output of a child to that file, and any other field to its task.
fn in_reference(
    workflow: &Workflow,
    task: Option<&Task>,
    reference: &Reference,
    offset: usize,
) -> Option<Definition> {
    if matches!(reference.root, Root::Item | Root::Index) {
        return Some(Definition::Here(vec![task?.for_each.as_ref()?.span]));
    }
    // A binding stands for what it is bound to.
    let (source, own_steps) = match reference.name_under(&Root::With) {
        Some(name) => (
            task?.binding(name)?.as_expr()?.as_reference()?,
            &reference.steps[1..],
        ),
        None => (reference, &[][..]),
    };
    let producer = workflow.task(source.name_under(&Root::Tasks)?)?;
    let is_output = source.field().is_some_and(|field| field.value == "output");
    let key = source
        .steps
        .iter()
        .chain(own_steps)
        .nth(2)
        .and_then(|step| step.key());
    let in_child = key
        .filter(|key| is_output && key.span.touches(offset))
        .and_then(|key| {
            let child = symbol::child_of(producer)?;
            let output = child.outputs.get(key.as_str())?;
            Some(Definition::Elsewhere(child.path.clone(), output.name.span))
        });
    in_child.or_else(|| Some(Definition::Here(vec![producer.name.span])))
}
