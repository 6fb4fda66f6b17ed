//! A workflow's declarations, as a tree.

use holdpoint_language::{Name, Span, Task, Workflow};

use super::symbol::Kind;

pub(crate) struct Item<'a> {
    pub(crate) kind: Kind,
    pub(crate) name: &'a Name,
    /// The whole declaration.
    pub(crate) span: Span,
    pub(crate) detail: Option<String>,
    pub(crate) children: Vec<Item<'a>>,
}

/// The declarations in source order, with each task's bindings under it.
pub(crate) fn of(workflow: &Workflow) -> Vec<Item<'_>> {
    let inputs = workflow.inputs.values();
    let inputs = inputs.map(|it| leaf(Kind::Input, &it.name, it.span, Some(it.ty.to_string())));
    let constants = workflow.constants.values();
    let constants = constants.map(|it| leaf(Kind::Constant, &it.name, it.span, None));
    let secrets = workflow.secrets.values();
    let secrets = secrets.map(|it| leaf(Kind::Secret, &it.name, it.span, None));
    let outputs = workflow.outputs.values();
    let outputs = outputs.map(|it| leaf(Kind::Output, &it.name, it.span, None));
    let tasks = workflow.tasks.iter().map(task);
    in_order(
        inputs
            .chain(constants)
            .chain(secrets)
            .chain(tasks)
            .chain(outputs),
    )
}

/// What a task does, as in `invoke nika:read`.
pub(crate) fn action(task: &Task) -> String {
    let child = task.verb.child().map(|child| &child.path);
    match task.verb.tool().or(child) {
        Some(target) => format!("{} {target}", task.verb.as_str()),
        None => task.verb.as_str().to_owned(),
    }
}

fn task(task: &Task) -> Item<'_> {
    let with = task.with.iter();
    let with = with.map(|it| leaf(Kind::Binding(task.id), &it.name, it.value.span, None));
    let extract = task.extract.iter();
    let extract = extract.map(|it| leaf(Kind::Extract(task.id), &it.name, it.program.span, None));
    Item {
        children: in_order(with.chain(extract)),
        ..leaf(Kind::Task, &task.name, task.span, Some(action(task)))
    }
}

fn leaf(kind: Kind, name: &Name, body: Span, detail: Option<String>) -> Item<'_> {
    Item {
        kind,
        name,
        span: Span::new(body.start.min(name.span.start), body.end.max(name.span.end)),
        detail,
        children: Vec::new(),
    }
}

/// Editors reject a whole outline for one empty name.
fn in_order<'a>(items: impl Iterator<Item = Item<'a>>) -> Vec<Item<'a>> {
    let mut items: Vec<_> = items.filter(|item| !item.name.trim().is_empty()).collect();
    items.sort_by_key(|item| item.span);
    items
}
