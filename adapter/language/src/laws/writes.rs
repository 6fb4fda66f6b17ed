//! Two changes to one file must come in a known order.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::origin::{Origins, dotted};
use super::resolve::Resolver;
use super::{graph, sweep};
use crate::expr::{Root, Template};
use crate::{Diagnostic, Task, Workflow, permits};

/// A file that is known before the run.
#[derive(PartialEq, Eq, Hash)]
enum File {
    Path(String),
    /// Whatever this input names.
    Input(String),
}

pub(super) fn check(workflow: &Workflow, errors: &mut Vec<Diagnostic>) {
    let mut writers: IndexMap<File, Vec<(&Task, &Template)>, FxBuildHasher> = IndexMap::default();
    for task in workflow.order.iter().map(|&id| &workflow[id]) {
        let changes_a_file = ["nika:write", "nika:edit", "nika:remove_file"]
            .iter()
            .any(|tool| graph::calls(task, tool));
        if let Some(path) = graph::arg(task, "path")
            .filter(|_| changes_a_file)
            .and_then(|path| path.as_template())
            && let Some(file) = file(workflow, task, path)
        {
            writers.entry(file).or_default().push((task, path));
        }
    }
    // Each file's writers are in a possible order of the run, so all are ordered if each follows the last.
    let neighbours = writers.values().flat_map(|writers| writers.array_windows());
    let pairs: Vec<_> = neighbours
        .map(|[(earlier, _), (later, _)]| (earlier.id, later.id))
        .collect();
    let mut ordered = sweep::are_ordered(workflow, &pairs).into_iter();
    for (File::Path(file) | File::Input(file), writers) in &writers {
        for (task, path) in writers.iter().filter(|(task, _)| task.for_each.is_some()) {
            let finding = Diagnostic::new(
                "NIKA-SEC-012",
                path.span,
                format!("every item of `{}` changes `{file}`", task.name),
            );
            errors.push(
                finding
                    .with_help("put `item` or `index` in the path, or write once after the fan-out")
                    .in_task(&task.name),
            );
        }
        for &[(earlier, earlier_path), (later, path)] in writers.array_windows() {
            if ordered.next() == Some(false) {
                let message = format!(
                    "`{}` and `{}` both change `{file}`, in no set order",
                    earlier.name, later.name
                );
                let finding = Diagnostic::new("NIKA-SEC-012", path.span, message)
                    .with_related(earlier_path.span, "the other change")
                    .with_help(format!(
                        "add `after: {{ {}: terminal }}`, or give each its own path",
                        earlier.name
                    ));
                errors.push(finding.in_task(&later.name));
            }
        }
    }
}

fn file(workflow: &Workflow, task: &Task, path: &Template) -> Option<File> {
    let reference = path.as_expr().and_then(|expr| expr.as_reference());
    let declared = reference.filter(|reference| {
        matches!(reference.root, Root::Const | Root::Inputs)
            && reference.name().is_some()
            && reference.steps.len() == 1
    });
    if path.as_literal().is_none() && declared.is_none() {
        return None;
    }
    match Resolver::new(workflow, &Origins::of(task)).whole(path) {
        Some(path) => Some(File::Path(permits::normalize_path(&path).into_owned())),
        None => declared.map(|input| File::Input(dotted(input))),
    }
}
