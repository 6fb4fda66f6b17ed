//! Small questions about tasks and routes that several laws ask.

use crate::expr::Data;
use crate::{Task, TaskId, Workflow};

/// How many steps of a route a message spells out.
const MAX_SHOWN: usize = 8;

/// The tasks that must end before this one starts. One may come several times.
pub(crate) fn predecessors(task: &Task) -> impl Iterator<Item = TaskId> {
    task.edges
        .iter()
        .map(|edge| edge.from)
        .chain(task.unwinds.iter().copied())
}

pub(crate) fn calls(task: &Task, tool: &str) -> bool {
    task.verb.tool().is_some_and(|name| name.value == tool)
}

pub(crate) fn arg<'a>(task: &'a Task, name: &str) -> Option<&'a Data> {
    task.verb.as_invoke()?.arg(name)
}

/// Whether the task asks a person for a yes or a no.
pub(crate) fn is_confirmation(task: &Task) -> bool {
    task.is_gate() && arg(task, "mode").is_none_or(|mode| mode.as_str() == Some("confirm"))
}

/// The value of `when:`, if it is a plain `true` or `false`.
pub(crate) fn switch(task: &Task) -> Option<bool> {
    task.when.as_ref()?.as_scalar()?.as_bool()
}

/// A route as `a → b → c`, given from its end. A long one loses its start.
pub(crate) fn route(workflow: &Workflow, backwards: impl Iterator<Item = TaskId>) -> String {
    let mut names: Vec<&str> = backwards
        .take(MAX_SHOWN + 1)
        .map(|id| workflow[id].name.as_str())
        .collect();
    if let Some(last) = names.get_mut(MAX_SHOWN) {
        *last = "…";
    }
    names.reverse();
    names.join(" → ")
}
