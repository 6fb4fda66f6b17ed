//! Two changes to one file must come in a known order.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::graph;
use super::origin::{Origins, dotted};
use super::resolve::Resolver;
use crate::expr::{Root, Template};
use crate::{Diagnostic, Task, TaskId, Workflow, permits};

/// A file that is known before the run.
#[derive(PartialEq, Eq, Hash)]
enum File {
    Path(String),
    /// Whatever this input names.
    Input(String),
}

pub(super) fn check(workflow: &Workflow, errors: &mut Vec<Diagnostic>) {
    let mut writers: IndexMap<File, Vec<(&Task, &Template)>, FxBuildHasher> = IndexMap::default();
    let mut rank = vec![0; workflow.tasks.len()];
    for (position, task) in workflow.order.iter().map(|&id| &workflow[id]).enumerate() {
        rank[task.id.index()] = position;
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
    let mut search = Search {
        rank,
        reached_from: vec![None; workflow.tasks.len()],
    };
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
        // They are in a possible order of the run, so all are ordered if each follows the last.
        for &[(earlier, earlier_path), (later, path)] in writers.array_windows() {
            if !search.follows(workflow, later.id, earlier.id) {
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

/// Finds routes between tasks.
struct Search {
    /// Each task's place in a possible order of the run.
    rank: Vec<usize>,
    /// The task from which each was last reached.
    reached_from: Vec<Option<TaskId>>,
}

impl Search {
    /// Whether the schedule, of which cleanup is no part, puts `later` after `earlier`.
    /// Only the tasks that rank between the two are visited.
    fn follows(&mut self, workflow: &Workflow, later: TaskId, earlier: TaskId) -> bool {
        let mut pending = vec![later];
        while let Some(task) = pending.pop() {
            for before in workflow[task].edges.iter().map(|edge| edge.from) {
                if before == earlier {
                    return true;
                }
                let is_between = self.rank[before.index()] > self.rank[earlier.index()];
                if is_between && self.reached_from[before.index()].replace(later) != Some(later) {
                    pending.push(before);
                }
            }
        }
        false
    }
}
