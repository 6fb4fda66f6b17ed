//! Where the thing under the cursor comes from.

use std::path::PathBuf;

use holdpoint_language::expr::{Reference, Root};
use holdpoint_language::{Span, Task, Workflow};

use super::links::{self, Target};
use super::producer;
use super::symbol::{self, Kind};
use super::templates::reference_at;

pub(crate) enum Definition {
    Here(Vec<Span>),
    Elsewhere(PathBuf, Span),
}

pub(crate) fn at(workflow: &Workflow, offset: usize) -> Option<Definition> {
    if let Some((symbol, _)) = symbol::at(workflow, offset) {
        let (home, spans) = symbol::declarations(workflow, &symbol);
        return Some(match (spans.first(), symbol.kind) {
            (Some(_), _) if std::ptr::eq(home, workflow) => Definition::Here(spans),
            (Some(&first), _) => Definition::Elsewhere(home.path.clone(), first),
            (None, Kind::Returned(call)) => Definition::Here(vec![workflow[call].name.span]),
            (None, _) => return None,
        });
    }
    if let Some((task, reference)) = reference_at(workflow, offset) {
        return Some(Definition::Here(vec![source(workflow, task, reference)?]));
    }
    let mut links = links::in_task(workflow, workflow.task_at(offset)?).into_iter();
    match links.find(|link| link.span.touches(offset))?.target {
        Target::File(path) => Some(Definition::Elsewhere(path, Span::default())),
        Target::Page(_) => None,
    }
}

/// `item` leads to its list, and any other field to its task.
fn source(workflow: &Workflow, task: Option<&Task>, reference: &Reference) -> Option<Span> {
    if matches!(reference.root, Root::Item | Root::Index) {
        return Some(task?.for_each.as_ref()?.span);
    }
    Some(producer::of(workflow, task, reference)?.producer.name.span)
}
