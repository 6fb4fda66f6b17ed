//! Renames a symbol, unless that would break the workflow.

use std::collections::HashSet;

use holdpoint_language::expr::{is_identifier, is_reserved};
use holdpoint_language::{Diagnostic, Edit, Span, TaskId, Workflow, edit, reparse};

use super::symbol::{self, Kind, Symbol, Usage};
use super::unread;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("`{0}` cannot be a name: use letters, digits and `_`, and start with a letter")]
    NotAName(String),
    #[error("`{0}` cannot be a name: it has a meaning of its own inside `${{{{ }}}}`")]
    Reserved(String),
    #[error("the name `{0}` is taken")]
    Taken(String),
    #[error("`{0}` is not declared")]
    Undeclared(String),
    #[error("`{name}` is also read in {file}, so rename it by hand in both files")]
    ReadInFile { name: String, file: String },
    #[error("line {0} may use the name, but an error keeps it from being read, so mend that first")]
    Unread(usize),
    #[error("{0}")]
    Breaks(String),
}

/// The symbol at `offset`, if it can be renamed. An output cannot: any program may read it.
pub(crate) fn target(workflow: &Workflow, offset: usize) -> Option<(Symbol, Span)> {
    symbol::at(workflow, offset)
        .filter(|(symbol, _)| !matches!(symbol.kind, Kind::Output | Kind::Returned(_)))
}

/// The edits to `workflow` that call `symbol` by `name`.
pub(crate) fn edits(
    workflow: &Workflow,
    symbol: &Symbol,
    name: &str,
) -> Result<Vec<Edit>, Refusal> {
    let text = workflow.text();
    if is_reserved(name) {
        return Err(Refusal::Reserved(name.to_owned()));
    }
    if !is_identifier(name) {
        return Err(Refusal::NotAName(name.to_owned()));
    }
    let is_declared = |symbol: &Symbol| !symbol::declarations(workflow, symbol).1.is_empty();
    let renamed = Symbol {
        kind: symbol.kind,
        name: name.to_owned(),
    };
    if !is_declared(symbol) {
        return Err(Refusal::Undeclared(symbol.name.clone()));
    }
    if renamed != *symbol && is_declared(&renamed) {
        return Err(Refusal::Taken(renamed.name));
    }
    let errors = reparse(text, workflow).1;
    refuse_unread(workflow, unread::symbol(workflow, &errors, symbol))?;
    let occurrences = symbol::occurrences(workflow, symbol);
    if let Some(outside) = occurrences.iter().find(|it| it.usage == Usage::ReadsInFile) {
        return Err(Refusal::ReadInFile {
            name: symbol.name.clone(),
            file: text[outside.span.range()].to_owned(),
        });
    }
    let edits = occurrences.iter().map(|it| Edit::replace(it.span, name));
    let edits: Vec<_> = edits.collect();
    match new_error(workflow, &errors, &edit::apply(text, &edits), name) {
        Some(error) => Err(Refusal::Breaks(error.message)),
        None => Ok(edits),
    }
}

/// The edits to `caller` that call an `input` by `name`, in the `calls` of that input's workflow.
/// `names_it` says whether a text holds a path to that workflow.
pub(crate) fn edits_in_caller(
    caller: &Workflow,
    calls: &[TaskId],
    names_it: impl Fn(&str) -> bool,
    input: &Symbol,
    name: &str,
) -> Result<Vec<Edit>, Refusal> {
    let errors = reparse(caller.text(), caller).1;
    let unseen = unread::argument(caller, &errors, calls, names_it, &input.name);
    refuse_unread(caller, unseen)?;
    let passes = |task: TaskId, name: &str| {
        let call = caller[task].verb.as_invoke();
        call.is_some_and(|call| call.arg(name).is_some())
    };
    let passes_both = |&task: &TaskId| passes(task, &input.name) && passes(task, name);
    if name != input.name && calls.iter().any(passes_both) {
        return Err(Refusal::Taken(name.to_owned()));
    }
    let uses = symbol::uses_in_caller(caller, calls, input).into_iter();
    Ok(uses.map(|span| Edit::replace(span, name)).collect())
}

fn refuse_unread(workflow: &Workflow, mention: Option<usize>) -> Result<(), Refusal> {
    match mention {
        Some(at) => Err(Refusal::Unread(edit::last_line(&workflow.text()[..at]))),
        None => Ok(()),
    }
}

/// The checker is the judge of which names are allowed where.
fn new_error(
    workflow: &Workflow,
    before: &[Diagnostic],
    renamed: &str,
    name: &str,
) -> Option<Diagnostic> {
    let after = reparse(renamed, workflow).1;
    let known: HashSet<_> = before.iter().map(|error| error.code).collect();
    let has_more = after.len() > before.len();
    let names_it = |error: &Diagnostic| unread::words(&error.message, name).next().is_some();
    let mut errors = after.into_iter();
    errors.find(|error| !known.contains(error.code) || has_more && names_it(error))
}
