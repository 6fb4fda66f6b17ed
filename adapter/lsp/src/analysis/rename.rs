//! Renames a symbol, unless that would break the workflow.

use std::collections::HashSet;

use holdpoint_language::expr::is_identifier;
use holdpoint_language::{Diagnostic, Edit, Span, Workflow, edit, reparse};

use super::symbol::{self, Kind, Symbol, Usage};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("`{0}` cannot be a name: use letters, digits and `_`, and start with a letter")]
    NotAName(String),
    #[error("the name `{0}` is taken")]
    Taken(String),
    #[error("`{0}` is not declared")]
    Undeclared(String),
    #[error("`{name}` is also read in {file}, so rename it by hand in both files")]
    ReadInFile { name: String, file: String },
    #[error("line {0} may use the name but is not valid YAML, so mend it first")]
    Damaged(usize),
    #[error("{0}")]
    Breaks(String),
}

/// The symbol at `offset`, if it can be renamed. An output cannot: any program may read it.
pub(crate) fn target(workflow: &Workflow, offset: usize) -> Option<(Symbol, Span)> {
    symbol::at(workflow, offset).filter(|(symbol, _)| symbol.kind != Kind::Output)
}

/// The edits to `workflow` that call `symbol` by `name`.
pub(crate) fn edits(
    workflow: &Workflow,
    symbol: &Symbol,
    name: &str,
) -> Result<Vec<Edit>, Refusal> {
    let text = workflow.text();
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
    let mut damage = workflow.document.damage().iter();
    if let Some(lost) = damage.find(|lost| mentions(&text[lost.range()], &symbol.name)) {
        return Err(Refusal::Damaged(edit::last_line(&text[..lost.start])));
    }
    let occurrences = symbol::occurrences(workflow, symbol);
    if let Some(outside) = occurrences.iter().find(|it| it.usage == Usage::ReadsInFile) {
        return Err(Refusal::ReadInFile {
            name: symbol.name.clone(),
            file: text[outside.span.range()].to_owned(),
        });
    }
    let edits = occurrences.iter().map(|it| Edit::replace(it.span, name));
    let edits: Vec<_> = edits.collect();
    match new_error(workflow, &edit::apply(text, &edits), name) {
        Some(error) => Err(Refusal::Breaks(error.message)),
        None => Ok(edits),
    }
}

fn mentions(text: &str, name: &str) -> bool {
    let mut words = text.split(|letter| !super::island::is_name_part(letter));
    words.any(|word| word == name)
}

/// The checker is the judge of which names are allowed where.
fn new_error(workflow: &Workflow, renamed: &str, name: &str) -> Option<Diagnostic> {
    let after = Some(reparse(renamed, workflow).1).filter(|errors| !errors.is_empty())?;
    let before = reparse(workflow.text(), workflow).1;
    let known: HashSet<_> = before.iter().map(|error| error.code).collect();
    let has_more = after.len() > before.len();
    let mut errors = after.into_iter();
    errors.find(|error| !known.contains(error.code) || has_more && mentions(&error.message, name))
}
