//! What could be written at a cursor.

mod expressions;
mod keys;
mod paths;
mod values;

use std::path::Path;

use holdpoint_language::edit::line_at;
use holdpoint_language::{Span, Task, Workflow};

pub(crate) use self::paths::FolderEntry;
use self::paths::OpenPath;
use super::cursor::{Cursor, Role};
use super::is_match;
use super::island::OpenIsland;
use super::markup::Markup;

/// The most suggestions of declared names. With more of them than this, typing narrows the list.
const MAX_NAMES: usize = 100;

#[derive(Default)]
pub(crate) struct Completions {
    /// The text that a suggestion replaces.
    pub(crate) span: Span,
    /// The best first.
    pub(crate) items: Vec<Suggestion>,
    /// Whether some were left out, which typing on may bring in.
    pub(crate) is_partial: bool,
}

pub(crate) struct Suggestion {
    pub(crate) label: String,
    pub(crate) kind: Kind,
    pub(crate) detail: Option<String>,
    pub(crate) doc: Markup,
    /// What to insert, when that is more than the label.
    pub(crate) text: Option<String>,
    /// A fuller form with tab stops. Its later lines are indented from its first.
    pub(crate) snippet: Option<String>,
    /// The name that it spells in brackets, which take the place of the dot before the span.
    pub(crate) bracketed: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Key,
    Task,
    Tool,
    Word,
    Type,
    Namespace,
    Variable,
    Field,
    Function,
    File,
    Folder,
    /// Only its snippet is of use.
    Template,
}

/// `list` gives the entries of a folder, and is called only where a path is being written.
pub(crate) fn at(
    workflow: &Workflow,
    offset: usize,
    list: impl Fn(&Path) -> Vec<FolderEntry>,
) -> Option<Completions> {
    let cursor = Cursor::at(workflow, offset)?;
    let (path, island) = (OpenPath::at(&cursor), OpenIsland::at(&cursor));
    let span = (path.as_ref().map(|path| path.name))
        .or(island.as_ref().map(|island| island.word))
        .or_else(|| cursor.word())?;
    let mut completer = Completer {
        cursor: &cursor,
        found: Completions {
            span,
            ..Completions::default()
        },
    };
    if let Some(path) = path {
        completer.paths(&path, list);
        return Some(completer.found);
    }
    if let Some(island) = island {
        completer.expression(&island);
        return Some(completer.found);
    }
    let expectation = cursor.expectation()?;
    if cursor.role != Role::Value {
        completer.keys(&expectation);
    }
    // Straight after a colon, a value would become part of the key.
    if cursor.role != Role::Key && !workflow.text()[..span.start].ends_with(':') {
        completer.values(&expectation);
    }
    Some(completer.found)
}

struct Completer<'a> {
    cursor: &'a Cursor<'a>,
    found: Completions,
}

impl<'a> Completer<'a> {
    fn add(&mut self, kind: Kind, label: impl Into<String>) -> &mut Suggestion {
        self.found.items.push_mut(Suggestion {
            label: label.into(),
            kind,
            detail: None,
            doc: Markup::default(),
            text: None,
            snippet: None,
            bracketed: None,
        })
    }

    /// The tasks that can be read from here: those above, nearest first, and then those below.
    fn producers(&mut self) -> Vec<&'a Task> {
        let Cursor {
            workflow, offset, ..
        } = *self.cursor;
        let current = self.cursor.task();
        let possible = current.map(|task| workflow.possible_producers(task));
        let above = workflow
            .tasks
            .partition_point(|task| task.span.start < offset);
        let (above, below) = workflow.tasks.split_at(above);
        let tasks = (above.iter().rev().chain(below))
            .filter(|task| possible.as_ref().is_none_or(|it| it[task.id.index()]));
        self.narrowed(tasks, |task| &task.name)
    }

    /// All of `candidates` if they are few, or else the first that match what has been typed.
    fn narrowed<T>(
        &mut self,
        candidates: impl Iterator<Item = T> + Clone,
        name: impl Fn(&T) -> &str,
    ) -> Vec<T> {
        let typed = &self.cursor.workflow.text()[self.found.span.start..self.cursor.offset];
        self.found.is_partial = candidates.clone().nth(MAX_NAMES).is_some();
        let matching = candidates.filter(|it| !self.found.is_partial || is_match(typed, name(it)));
        matching.take(MAX_NAMES).collect()
    }

    /// The rest of the line, after the text that is replaced.
    fn rest_of_line(&self) -> &'a str {
        let rest = &self.cursor.workflow.text()[self.found.span.end..];
        rest[line_at(rest, 0).range()].trim_end()
    }

    /// Whether a suggestion may add lines.
    fn has_room(&self) -> bool {
        !self.cursor.in_flow
            && self.rest_of_line().is_empty()
            && self.cursor.start == self.found.span.start
    }
}

impl Suggestion {
    fn detail(&mut self, detail: impl Into<String>) -> &mut Self {
        self.detail = Some(detail.into());
        self
    }

    fn doc(&mut self, doc: Markup) -> &mut Self {
        self.doc = doc;
        self
    }

    fn prose(&mut self, doc: &'static str) -> &mut Self {
        self.doc(Markup::default().prose(doc))
    }
}
