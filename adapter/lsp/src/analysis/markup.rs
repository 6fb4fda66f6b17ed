//! Documentation to show, in which users' text stays text.

use std::borrow::Cow;

use holdpoint_language::types::Type;

/// How many bytes of a type are shown.
const TYPE_BYTES: usize = 2000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Markup(Vec<Block>);

#[derive(Clone, Debug)]
enum Block {
    Code(String),
    Prose(Cow<'static, str>),
    Text(String),
}

impl Markup {
    pub(crate) fn code(mut self, code: impl Into<String>) -> Self {
        self.0.push(Block::Code(code.into()));
        self
    }

    /// Adds Markdown of our own.
    pub(crate) fn prose(mut self, prose: impl Into<Cow<'static, str>>) -> Self {
        self.0.push(Block::Prose(prose.into()));
        self
    }

    /// Adds text from a workflow or a journal, if there is any.
    pub(crate) fn text<'a>(mut self, text: impl Into<Option<&'a str>>) -> Self {
        let text = text.into().map(|text| Block::Text(text.trim().to_owned()));
        self.0.extend(text);
        self
    }

    pub(crate) fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn to_markdown(&self) -> String {
        self.join(|block| match block {
            Block::Code(code) => {
                let longest = code.split(|letter| letter != '`').map(str::len).max();
                let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
                format!("{fence}\n{code}\n{fence}").into()
            }
            Block::Prose(prose) => Cow::Borrowed(prose),
            Block::Text(text) => escape(text).into(),
        })
    }

    pub(crate) fn to_plain(&self) -> String {
        self.join(|block| match block {
            Block::Code(text) | Block::Text(text) => Cow::Borrowed(text),
            Block::Prose(prose) => Cow::Borrowed(prose),
        })
    }

    fn join<'a>(&'a self, render: impl Fn(&'a Block) -> Cow<'a, str>) -> String {
        self.0.iter().map(render).collect::<Vec<_>>().join("\n\n")
    }
}

/// A type as it is shown, which for a long one is its start.
pub(super) fn brief(ty: &Type) -> String {
    let mut text = ty.to_string();
    if text.len() > TYPE_BYTES {
        text.truncate(text.floor_char_boundary(TYPE_BYTES));
        text.push('…');
    }
    text
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if "\\`*_[]<>#|~&".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}
