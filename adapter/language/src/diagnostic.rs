//! Findings, and the edits that mend them.

use holdpoint_protocol::Category;

use crate::{Name, Source, Span, catalogue, edit};

/// One finding about a workflow: an error, or a lint whose `code` is its rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    /// `NIKA-DAG-002`, or a lint's rule such as `one-obvious-way/010`.
    pub code: &'static str,
    /// A second code that the same finding answers to.
    pub also: Option<&'static str>,
    pub category: Category,
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
    /// Other places that explain the finding.
    pub related: Vec<Related>,
    /// The name of the task that it concerns.
    pub task: Option<String>,
    /// Alternatives, the best first.
    pub fixes: Vec<Fix>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Related {
    /// The path and the text that `span` is in, unless they are the finding's own.
    pub file: Option<Source>,
    pub span: Span,
    pub message: String,
}

/// Edits that together mend one finding. They do not overlap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<Edit>,
    /// It keeps the author's meaning, so it may be applied without asking.
    pub safe: bool,
}

/// Replaces `span` with `text`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Diagnostic {
    /// A finding whose category is the catalogue's for `code`.
    pub fn new(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self {
            code,
            also: None,
            category: catalogue::category(code),
            span,
            message: message.into(),
            help: None,
            related: Vec::new(),
            task: None,
            fixes: Vec::new(),
        }
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn with_related(mut self, span: Span, message: impl Into<String>) -> Self {
        self.related.push(Related {
            file: None,
            span,
            message: message.into(),
        });
        self
    }

    /// Makes a finding in `file` ready to be [reported at](Self::reported_at) a place that names it.
    pub(crate) fn found_in(mut self, file: &Source) -> Self {
        let line = edit::last_line(&file.text[..self.span.start]);
        self.message = format!("line {line}: {}", self.message);
        self.related.retain(|related| related.file.is_some());
        let place = Related {
            file: Some(file.clone()),
            span: self.span,
            message: "the error is here".to_owned(),
        };
        self.related.insert(0, place);
        self
    }

    /// What was [found in](Self::found_in) the file that a workflow names as `written`.
    pub(crate) fn reported_at(&self, written: &Name) -> Self {
        let message = format!("in `{written}`, {}", self.message);
        Self {
            also: self.also,
            help: self.help.clone(),
            related: self.related.clone(),
            ..Self::new(self.code, written.span, message)
        }
    }

    /// Takes a [`Fix`], or an `Option` of one.
    pub fn with_fix(mut self, fix: impl Into<Option<Fix>>) -> Self {
        self.fixes.extend(fix.into());
        self
    }

    pub fn in_task(mut self, name: &str) -> Self {
        self.task = Some(name.to_owned());
        self
    }

    pub fn answering_to(mut self, code: &'static str) -> Self {
        self.also = Some(code);
        self
    }

    /// Its code, then the second one if it has two.
    pub fn codes(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.code).chain(self.also)
    }
}

impl Fix {
    /// A fix that keeps the author's meaning.
    pub fn safe(title: impl Into<String>, edits: Vec<Edit>) -> Self {
        Self {
            safe: true,
            ..Self::suggested(title, edits)
        }
    }

    /// A fix that a person should choose: a guess, or a wider authority.
    pub fn suggested(title: impl Into<String>, edits: Vec<Edit>) -> Self {
        Self {
            title: title.into(),
            edits,
            safe: false,
        }
    }
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { span, text }
    }

    pub fn insert(offset: usize, text: impl Into<String>) -> Self {
        Self::replace(Span::at(offset), text)
    }

    pub fn delete(span: Span) -> Self {
        Self::replace(span, "")
    }
}
