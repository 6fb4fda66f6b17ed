//! The call that a cursor is filling in.

use holdpoint_language::Workflow;

use super::callee::Callee;
use super::cursor::{Cursor, Step};
use super::island::OpenIsland;
use super::{is_match, vocabulary};

pub(crate) struct Signature<'a> {
    pub(crate) callee: Callee<'a>,
    /// The index of the parameter that is being written.
    pub(crate) active: Option<usize>,
}

pub(crate) fn at(workflow: &Workflow, offset: usize) -> Option<Signature<'_>> {
    let cursor = Cursor::at(workflow, offset)?;
    if let Some(function) = OpenIsland::at(&cursor).and_then(|island| island.call()) {
        return Some(Signature {
            callee: vocabulary::function(function),
            active: Some(0),
        });
    }
    let (task, [Step::Key("invoke"), Step::Key("args"), rest @ ..]) = cursor.in_task()? else {
        return None;
    };
    let callee = Callee::of(task)?;
    let named = |name: &str| callee.parameters.iter().position(|it| it.name == name);
    let active = if let [Step::Key(name), ..] = rest {
        named(name)
    } else {
        let word = cursor
            .word()
            .map_or("", |word| &workflow.text()[word.range()]);
        let is_given = |name| cursor.node().and_then(|args| args.entry(name)).is_some();
        let mut parameters = callee.parameters.iter();
        named(word)
            .or_else(|| parameters.position(|it| !is_given(it.name) && is_match(word, it.name)))
    };
    Some(Signature { callee, active })
}
