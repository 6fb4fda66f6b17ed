//! The tree of variables, opened one page at a time.

use std::ops::Range;
use std::sync::Arc;

use holdpoint_engine::scope::field;
use holdpoint_language::Task;
use holdpoint_protocol::Step;
use holdpoint_protocol::journal::Event;
use serde_json::Value;

use super::preview::LONG;
use super::{Section, Spot, brief, preview};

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
}

#[derive(Clone, Debug)]
enum Content {
    Section(Section),
    Task(Step),
    /// The part of `root` at a JSON pointer.
    Json {
        root: Arc<Value>,
        pointer: String,
    },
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
        Self {
            name: section.title().to_owned(),
            // `item` and `index` have no common root.
            expression: Some(
                if section == Section::Item {
                    ""
                } else {
                    section.root()
                }
                .to_owned(),
            ),
            content: Content::Section(section),
        }
    }

    /// The result of `expression`.
    pub(crate) fn result(expression: &str, value: Value) -> Self {
        Self {
            name: expression.to_owned(),
            expression: Some(expression.trim().to_owned()),
            content: Content::json(Arc::new(value)),
        }
    }

    /// Whether it holds a copy, which an override leaves behind.
    pub(crate) fn is_snapshot(&self) -> bool {
        matches!(self.content, Content::Json { .. })
    }

    pub(crate) fn value(&self) -> Option<&Value> {
        match &self.content {
            Content::Json { root, pointer } => root.pointer(pointer),
            _ => None,
        }
    }

    /// One line about it.
    pub(crate) fn summary(&self, spot: &Spot<'_>) -> String {
        match (&self.content, self.value()) {
            // What is listed directly in a scope, such as a command, is worth reading whole.
            (Content::Json { pointer, .. }, Some(value))
                if value.is_string() || pointer.rfind('/') == Some(0) =>
            {
                preview(value)
            }
            (_, Some(value)) => brief(value),
            (Content::Label(text), _) => text.clone(),
            (Content::Task(step), _) => spot.summary_of(step),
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
            (Content::Range(_, range), _) => Children::Named(Some(range.len())),
            _ => Children::None,
        }
    }

    /// `count` children from `start` on. With no count it is all of them, grouped if they are many.
    pub(crate) fn page(&self, spot: &Spot<'_>, start: usize, count: Option<usize>) -> Vec<Self> {
        let wanted = start..count.map_or(usize::MAX, |count| start.saturating_add(count));
        let (Children::Named(Some(len)) | Children::Indexed(len)) = self.children(spot) else {
            return match &self.content {
                Content::Section(section) => self.open(spot, *section, start, count),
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
            _ if parent.is_empty() => name.to_owned(),
            _ if is_word => format!("{parent}.{name}"),
            _ => format!("{parent}[{}]", Value::from(name)),
        })
    }

    fn open(
        &self,
        spot: &Spot<'_>,
        section: Section,
        start: usize,
        count: Option<usize>,
    ) -> Vec<Self> {
        let opened = Self {
            content: Content::json(Arc::new(spot.section(section))),
            ..self.clone()
        };
        let mut children = opened.page(spot, start, count);
        // A question is read, and a ticket is copied, more easily without quotes and escapes.
        for child in children.iter_mut().filter(|_| section == Section::Approval) {
            if let Some(Value::String(text)) = child.value() {
                child.content = Content::Label(text.clone());
            }
        }
        children
    }

    fn members(&self, spot: &Spot<'_>, range: Range<usize>) -> Vec<Self> {
        let Content::Json { root, pointer } = &self.content else {
            let tasks = window(&spot.site.workflow.tasks, range);
            let task =
                |task: &Task| self.child(&task.name, Content::Task(spot.task_step(&task.name)));
            return tasks.map(task).collect();
        };
        let part = |name: &str, key: &str| {
            let (root, pointer) = (Arc::clone(root), pointer_to(pointer, key));
            self.child(name, Content::Json { root, pointer })
        };
        match self.value() {
            Some(Value::Object(fields)) => window(fields.keys(), range)
                .map(|key| part(key, key))
                .collect(),
            Some(Value::String(text)) => range.map(|index| self.piece(text, index)).collect(),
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
            Self {
                name: format!("[{start}..{}]", end - 1),
                expression: None,
                content: Content::Range(Box::new(self.clone()), start..end),
            }
        };
        range.clone().step_by(size).map(group).collect()
    }

    /// The fields of `tasks.<task>`, with the output shared and not copied.
    fn record(&self, spot: &Spot<'_>, step: &Step) -> Vec<Self> {
        let owned = |name: &str, value: Value| self.child(name, Content::json(Arc::new(value)));
        let note = |name: &str, value: Value| Self {
            expression: None,
            ..owned(name, value)
        };
        let Some(settled) = spot.view.settlement(step) else {
            return vec![note("status", spot.view.status(step).into())];
        };
        let output = settled.outcome.payload.value.clone().unwrap_or_default();
        let mut fields = vec![self.child("output", Content::json(output))];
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
        Self {
            name: name.to_owned(),
            expression: self.expression_of(name),
            content,
        }
    }
}

impl Content {
    fn json(root: Arc<Value>) -> Self {
        let pointer = String::new();
        Self::Json { root, pointer }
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

/// The JSON pointer to `key` in what `parent` points to.
pub(crate) fn pointer_to(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn window<I: IntoIterator>(items: I, range: Range<usize>) -> impl Iterator<Item = I::Item> {
    items.into_iter().skip(range.start).take(range.len())
}
