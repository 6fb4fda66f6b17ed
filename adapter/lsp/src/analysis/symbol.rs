//! The names that a workflow declares, and every place where each is written.

use holdpoint_language::expr::{self, Reference, Root};
use holdpoint_language::{Name, Span, Task, TaskId, Workflow};

use super::producer;
use super::templates::{each_template, everywhere, tasks_touching};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Task,
    Input,
    Constant,
    Secret,
    Output,
    Group,
    /// Under this task's `with`.
    Binding(TaskId),
    /// Under this task's `extract`.
    Extract(TaskId),
    /// An input of the workflow that this task calls.
    Argument(TaskId),
    /// An output of the workflow that this task calls.
    Returned(TaskId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Symbol {
    pub(crate) kind: Kind,
    pub(crate) name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Occurrence {
    pub(crate) span: Span,
    pub(crate) usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Declares,
    Reads,
    /// It is read in a prompt's file, whose path the span marks.
    ReadsInFile,
}

/// The symbol that is written at `offset`, and the span of its name there.
pub(crate) fn at(workflow: &Workflow, offset: usize) -> Option<(Symbol, Span)> {
    let mut found = None;
    each_name(workflow, Span::at(offset), &mut |kind, name, usage| {
        if name.span.touches(offset) && usage != Usage::ReadsInFile {
            let symbol = Symbol {
                kind,
                name: name.value.clone(),
            };
            found = Some((symbol, name.span));
        }
    });
    found
}

/// Every place where `symbol` is written, in source order.
pub(crate) fn occurrences(workflow: &Workflow, symbol: &Symbol) -> Vec<Occurrence> {
    let within = match symbol.kind {
        Kind::Binding(task) | Kind::Argument(task) => workflow[task].span,
        _ => everywhere(workflow),
    };
    occurrences_within(workflow, symbol, within)
}

/// Where `caller` names `symbol`, an input or an output of the workflow that `calls` call.
pub(crate) fn uses_in_caller(caller: &Workflow, calls: &[TaskId], symbol: &Symbol) -> Vec<Span> {
    let mut found = Vec::new();
    each_name(caller, everywhere(caller), &mut |kind, name, _| {
        if let (Kind::Argument(task), Kind::Input) | (Kind::Returned(task), Kind::Output) =
            (kind, symbol.kind)
            && name.value == symbol.name
            && calls.binary_search(&task).is_ok()
        {
            found.push(name.span);
        }
    });
    found.sort_unstable();
    found.dedup();
    found
}

/// Those in the envelope, and in the tasks that touch `within`.
fn occurrences_within(workflow: &Workflow, symbol: &Symbol, within: Span) -> Vec<Occurrence> {
    let mut found = Vec::new();
    each_name(workflow, within, &mut |kind, name, usage| {
        if kind == symbol.kind && name.value == symbol.name {
            let span = name.span;
            found.push(Occurrence { span, usage });
        }
    });
    found.sort_by_key(|occurrence| occurrence.span);
    found.dedup();
    found
}

/// Where `symbol` is declared, and in which workflow. A group is declared by each member.
pub(crate) fn declarations<'a>(
    workflow: &'a Workflow,
    symbol: &Symbol,
) -> (&'a Workflow, Vec<Span>) {
    let (home, symbol) = origin(workflow, symbol);
    let within = match symbol.kind {
        Kind::Task => home.task(&symbol.name).map(|task| task.span),
        Kind::Binding(task) | Kind::Extract(task) => Some(home[task].span),
        Kind::Group => Some(everywhere(home)),
        _ => None,
    };
    let occurrences = occurrences_within(home, &symbol, within.unwrap_or_default()).into_iter();
    let declared = occurrences.filter(|occurrence| occurrence.usage == Usage::Declares);
    (home, declared.map(|occurrence| occurrence.span).collect())
}

/// The workflow that owns `symbol`, and what the symbol is there.
pub(crate) fn origin<'a>(workflow: &'a Workflow, symbol: &Symbol) -> (&'a Workflow, Symbol) {
    let (task, kind) = match symbol.kind {
        Kind::Argument(task) => (task, Kind::Input),
        Kind::Returned(task) => (task, Kind::Output),
        _ => return (workflow, symbol.clone()),
    };
    let name = symbol.name.clone();
    match workflow[task].callee() {
        Some(child) => (child, Symbol { kind, name }),
        None => (workflow, symbol.clone()),
    }
}

/// Calls `visit` on each name in the envelope, and in the tasks that touch `within`.
pub(super) fn each_name(
    workflow: &Workflow,
    within: Span,
    visit: &mut impl FnMut(Kind, &Name, Usage),
) {
    let inputs = workflow.inputs.values().map(|it| (Kind::Input, &it.name));
    let constants = workflow
        .constants
        .values()
        .map(|it| (Kind::Constant, &it.name));
    let secrets = workflow.secrets.values().map(|it| (Kind::Secret, &it.name));
    let outputs = workflow.outputs.values().map(|it| (Kind::Output, &it.name));
    for (kind, name) in inputs.chain(constants).chain(secrets).chain(outputs) {
        visit(kind, name, Usage::Declares);
    }
    for task in tasks_touching(workflow, within) {
        each_name_in_task(workflow, task, visit);
    }
    each_template(workflow, within, &mut |task, template| {
        let usage = match template.file {
            Some(_) => Usage::ReadsInFile,
            None => Usage::Reads,
        };
        template.each_reference(&mut |reference| {
            for (kind, name) in names_in(workflow, task, reference) {
                visit(kind, name, usage);
            }
            if let Some((call, name)) = producer::child_output(workflow, task, reference) {
                visit(Kind::Returned(call.id), name, usage);
            }
        });
    });
}

fn each_name_in_task(workflow: &Workflow, task: &Task, visit: &mut impl FnMut(Kind, &Name, Usage)) {
    visit(Kind::Task, &task.name, Usage::Declares);
    if let Some(group) = &task.group {
        visit(Kind::Group, group, Usage::Declares);
    }
    for binding in &task.with {
        visit(Kind::Binding(task.id), &binding.name, Usage::Declares);
    }
    for binding in &task.extract {
        visit(Kind::Extract(task.id), &binding.name, Usage::Declares);
    }
    for after in &task.after {
        visit(Kind::Task, &after.task, Usage::Reads);
    }
    let call = task
        .verb
        .as_invoke()
        .filter(|_| task.verb.child().is_some());
    for argument in call.iter().flat_map(|call| &call.args) {
        visit(Kind::Argument(task.id), &argument.name, Usage::Reads);
    }
    // `lift.from` names a value with no `${{ }}` around it.
    let lifted = task.lift.iter().filter_map(|lift| lift.from.as_ref());
    for from in lifted.filter(|from| workflow.text()[from.span.range()] == from.value) {
        let Ok(value) = expr::parse(from) else {
            continue;
        };
        value.each_reference(&mut |reference| {
            for (kind, name) in names_in(workflow, Some(task), reference) {
                let span = Span::new(
                    from.span.start + name.span.start,
                    from.span.start + name.span.end,
                );
                visit(kind, &Name::new(name.value.clone(), span), Usage::Reads);
            }
        });
    }
}

/// The declared names that `reference` spells: its first step, and a task's `extract` binding.
pub(super) fn names_in<'a>(
    workflow: &Workflow,
    task: Option<&Task>,
    reference: &'a Reference,
) -> impl Iterator<Item = (Kind, &'a Name)> {
    let kind = match reference.root {
        Root::Tasks => Some(Kind::Task),
        Root::Inputs => Some(Kind::Input),
        Root::Const => Some(Kind::Constant),
        Root::Secrets => Some(Kind::Secret),
        Root::Group => Some(Kind::Group),
        Root::With => task.map(|task| Kind::Binding(task.id)),
        _ => None,
    };
    let extract = || {
        let producer = workflow.task(reference.name_under(&Root::Tasks)?)?;
        let field = reference.field()?;
        let is_extract = producer
            .extract
            .iter()
            .any(|it| it.name.value == field.value);
        is_extract.then_some((Kind::Extract(producer.id), field))
    };
    kind.zip(reference.name()).into_iter().chain(extract())
}
