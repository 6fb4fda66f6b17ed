//! What could be written at a cursor.

mod expressions;
mod keys;
mod values;

use holdpoint_language::{Span, Task, Workflow};

use super::cursor::{Cursor, Role};
use super::island::OpenIsland;
use super::markup::Markup;
use super::{dependencies, is_match};

/// The most suggestions of tasks. With more tasks than this, typing narrows the list.
const MAX_TASKS: usize = 100;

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
    /// Only its snippet is of use.
    Template,
}

pub(crate) fn at(workflow: &Workflow, offset: usize) -> Option<Completions> {
    let cursor = Cursor::at(workflow, offset)?;
    let island = OpenIsland::at(&cursor);
    let span = island
        .as_ref()
        .map(|island| island.word)
        .or_else(|| cursor.word())?;
    let mut completer = Completer {
        cursor: &cursor,
        found: Completions {
            span,
            ..Completions::default()
        },
    };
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
        })
    }

    /// The tasks that can be read from here: those above, nearest first, and then those below.
    fn producers(&mut self) -> Vec<&'a Task> {
        let Cursor {
            workflow, offset, ..
        } = *self.cursor;
        let typed = &workflow.text()[self.found.span.start..offset];
        let current = self.cursor.task();
        let possible = current.map(|task| dependencies::possible_producers(workflow, task));
        let above = workflow
            .tasks
            .partition_point(|task| task.span.start < offset);
        let (above, below) = workflow.tasks.split_at(above);
        self.found.is_partial = workflow.tasks.len() > MAX_TASKS;
        (above.iter().rev().chain(below))
            .filter(|task| possible.as_ref().is_none_or(|it| it[task.id.index()]))
            .filter(|task| !self.found.is_partial || is_match(typed, &task.name))
            .take(MAX_TASKS)
            .collect()
    }

    /// The rest of the line, after the text that is replaced.
    fn rest_of_line(&self) -> &'a str {
        let rest = &self.cursor.workflow.text()[self.found.span.end..];
        rest.lines().next().unwrap_or_default().trim_end()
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
