//! The tree of variables, opened one page at a time.

use std::ops::Range;
use std::sync::Arc;

use holdpoint_engine::scope::field;
use holdpoint_language::Task;
use holdpoint_protocol::Step;
use holdpoint_protocol::journal::Event;
use serde_json::Value;

use super::preview::LONG;
use super::{Section, Shared, Spot, brief, preview};

/// More children than this are grouped into ranges, unless the client asks for a page.
const MAX_UNPAGED: usize = 1000;
const GROUP: usize = 100;

/// A named value. Cloning one copies none of its content.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) name: String,
    /// The expression that gives it, if there is one.
    pub(crate) expression: Option<String>,
    content: Content,
    /// Whether it is listed directly in a scope, as a command is, and so is worth reading whole.
    is_prominent: bool,
}

#[derive(Clone, Debug)]
enum Content {
    Section(Section),
    Task(Step),
    Json(Shared),
    /// What a scope held when it was opened.
    Members(Section, Arc<[(String, Shared)]>),
    /// Text that is shown as it is, without quotes.
    Label(String),
    Range(Box<Variable>, Range<usize>),
}

/// What a variable opens into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Children {
    None,
    /// Their number is given where it costs nothing to know.
    Named(Option<usize>),
    Indexed(usize),
}

impl Variable {
    pub(crate) fn section(section: Section) -> Self {
        // `item` and `index` have no common root.
        let root = if section == Section::Item {
            ""
        } else {
            section.root()
        };
        Self::new(
            section.title(),
            Some(root.to_owned()),
            Content::Section(section),
        )
    }

    /// The result of `expression`.
    pub(crate) fn result(expression: &str, value: Shared) -> Self {
        Self::new(
            expression,
            Some(expression.trim().to_owned()),
            Content::Json(value),
        )
    }

    fn new(name: &str, expression: Option<String>, content: Content) -> Self {
        Self {
            name: name.to_owned(),
            expression,
            content,
            is_prominent: false,
        }
    }

    /// Whether it holds a value, which an override leaves behind.
    pub(crate) fn is_snapshot(&self) -> bool {
        matches!(self.content, Content::Json(_))
    }

    pub(crate) fn value(&self) -> Option<&Value> {
        match &self.content {
            Content::Json(value) => Some(value),
            _ => None,
        }
    }

    /// One line about it.
    pub(crate) fn summary(&self, spot: &Spot<'_>) -> String {
        match &self.content {
            Content::Json(value) if value.is_string() || self.is_prominent => preview(value),
            Content::Json(value) => brief(value),
            Content::Label(text) => text.clone(),
            Content::Task(step) => spot.summary_of(step),
            _ => String::new(),
        }
    }

    pub(crate) fn type_name(&self) -> Option<&'static str> {
        Some(match self.value()? {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        })
    }

    pub(crate) fn children(&self, spot: &Spot<'_>) -> Children {
        match (&self.content, self.value()) {
            (_, Some(Value::Array(items))) if !items.is_empty() => Children::Indexed(items.len()),
            (_, Some(Value::Object(fields))) if !fields.is_empty() => {
                Children::Named(Some(fields.len()))
            }
            (_, Some(Value::String(text))) if text.len() > LONG => {
                Children::Indexed(text.len().div_ceil(LONG))
            }
            (Content::Section(Section::Tasks), _) => {
                Children::Named(Some(spot.site.workflow.tasks.len()))
            }
            (Content::Section(_) | Content::Task(_), _) => Children::Named(None),
            (Content::Members(_, members), _) => Children::Named(Some(members.len())),
            (Content::Range(_, range), _) => Children::Named(Some(range.len())),
            _ => Children::None,
        }
    }

    /// `count` children from `start` on. With no count it is all of them, grouped if they are many.
    pub(crate) fn page(&self, spot: &Spot<'_>, start: usize, count: Option<usize>) -> Vec<Self> {
        let wanted = start..count.map_or(usize::MAX, |count| start.saturating_add(count));
        let (Children::Named(Some(len)) | Children::Indexed(len)) = self.children(spot) else {
            return match &self.content {
                &Content::Section(section) => {
                    let content = Content::Members(section, spot.members(section).into());
                    Self {
                        content,
                        ..self.clone()
                    }
                    .page(spot, start, count)
                }
                Content::Task(step) => window(self.record(spot, step), wanted).collect(),
                _ => Vec::new(),
            };
        };
        let (whole, offset) = match &self.content {
            Content::Range(whole, range) => (&**whole, range.start),
            _ => (self, 0),
        };
        let range = offset + wanted.start.min(len)..offset + wanted.end.min(len);
        if count.is_none() && range.len() > MAX_UNPAGED {
            whole.groups(range)
        } else {
            whole.members(spot, range)
        }
    }

    /// The expression for the child that is listed as `name`.
    pub(crate) fn expression_of(&self, name: &str) -> Option<String> {
        if let Content::Range(whole, _) = &self.content {
            return whole.expression_of(name);
        }
        let parent = self.expression.as_deref()?;
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && name.starts_with(|c: char| !c.is_ascii_digit());
        Some(match self.value() {
            Some(Value::String(_)) => return None,
            Some(Value::Array(_)) => format!("{parent}{name}"),
            None if parent == Section::Transcript.root() => format!("{parent}{name}"),
            _ if parent.is_empty() => name.to_owned(),
            _ if is_word => format!("{parent}.{name}"),
            _ => format!("{parent}[{}]", Value::from(name)),
        })
    }

    fn members(&self, spot: &Spot<'_>, range: Range<usize>) -> Vec<Self> {
        match &self.content {
            Content::Json(value) => self.parts(value, range),
            Content::Members(section, members) => {
                let members = members[range].iter();
                members
                    .map(|(name, value)| self.member(*section, name, value))
                    .collect()
            }
            _ => {
                let task =
                    |task: &Task| self.child(&task.name, Content::Task(spot.task_step(&task.name)));
                spot.site.workflow.tasks[range].iter().map(task).collect()
            }
        }
    }

    fn member(&self, section: Section, name: &str, value: &Shared) -> Self {
        let content = match (section, value.as_str()) {
            // A question is read, and a ticket is copied, more easily without quotes and escapes.
            (Section::Approval, Some(text)) => Content::Label(text.to_owned()),
            _ => Content::Json(value.clone()),
        };
        Self {
            is_prominent: true,
            ..self.child(name, content)
        }
    }

    fn parts(&self, value: &Shared, range: Range<usize>) -> Vec<Self> {
        let part = |name: &str, key: &str| self.child(name, Content::Json(value.part(key)));
        match &**value {
            Value::Object(fields) => window(fields.keys(), range)
                .map(|key| part(key, key))
                .collect(),
            Value::String(text) => range.map(|index| self.piece(text, index)).collect(),
            _ => range
                .map(|index| part(&format!("[{index}]"), &index.to_string()))
                .collect(),
        }
    }

    fn piece(&self, text: &str, index: usize) -> Self {
        let [start, end] = [index, index + 1].map(|index| text.floor_char_boundary(index * LONG));
        let quoted = Value::from(&text[start..end]).to_string();
        self.child(&format!("[{start}..{end}]"), Content::Label(quoted))
    }

    fn groups(&self, range: Range<usize>) -> Vec<Self> {
        let mut size = GROUP;
        while range.len().div_ceil(size) > GROUP {
            size *= 10;
        }
        let group = |start: usize| {
            let end = range.end.min(start + size);
            let content = Content::Range(Box::new(self.clone()), start..end);
            Self::new(&format!("[{start}..{}]", end - 1), None, content)
        };
        range.clone().step_by(size).map(group).collect()
    }

    /// The fields of `tasks.<task>`, with the output shared and not copied.
    fn record(&self, spot: &Spot<'_>, step: &Step) -> Vec<Self> {
        let owned = |name: &str, value: Value| self.child(name, Content::Json(value.into()));
        let note = |name: &str, value: Value| Self {
            expression: None,
            ..owned(name, value)
        };
        let Some(settled) = spot.view.settlement(step) else {
            return vec![note("status", spot.view.status(step).into())];
        };
        let output = settled.outcome.payload.value.clone().unwrap_or_default();
        let mut fields = vec![self.child("output", Content::Json(output.into()))];
        let bindings = settled.bindings.iter().flat_map(|bindings| bindings.keys());
        let names = Task::RECORD_FIELDS
            .into_iter()
            .filter(|&name| name != "output");
        for name in names.chain(bindings.map(String::as_str)) {
            fields.extend(field(settled, name).map(|value| owned(name, value.into_owned())));
        }
        let marks = [
            ("overridden", settled.overridden),
            ("reused", settled.reused),
        ];
        let marks = marks.into_iter().filter(|&(_, is_set)| is_set);
        fields.extend(marks.map(|(name, _)| note(name, true.into())));
        fields
    }

    fn child(&self, name: &str, content: Content) -> Self {
        Self::new(name, self.expression_of(name), content)
    }
}

impl Spot<'_> {
    /// A step's status, with the start of its output or error.
    pub(crate) fn summary_of(&self, step: &Step) -> String {
        let status = self.view.status(step);
        let Some(settled) = self.view.settlement(step) else {
            return match self.view.history(step).next() {
                Some(Event::AttemptFailed(failed)) => format!("failing · {}", failed.error.code),
                _ => status.to_owned(),
            };
        };
        let label = if settled.overridden {
            " (override)"
        } else {
            ""
        };
        match (&settled.outcome.payload.value, settled.outcome.error()) {
            (Some(value), _) => format!("{status}{label} · {}", brief(value)),
            (None, Some(error)) => format!("{status}{label} · {}", error.code),
            (None, None) => format!("{status}{label}"),
        }
    }
}

fn window<I: IntoIterator>(items: I, range: Range<usize>) -> impl Iterator<Item = I::Item> {
    items.into_iter().skip(range.start).take(range.len())
}
