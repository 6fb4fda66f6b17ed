//! Reads values of an expected shape, and reports the rest.

use serde_json::Value;

use crate::expr::{Data, DataKind, Field, Template};
use crate::yaml::{Entry, Kind, Node, Style};
use crate::{Diagnostic, Edit, Fix, Name, Span, Spanned, edit, suggest};

pub(super) const SHAPE: &str = "NIKA-PARSE-019";

pub(super) struct Reader {
    pub(super) findings: Vec<Diagnostic>,
    /// The code for a value of the wrong shape. Some blocks have their own.
    pub(super) code: &'static str,
}

impl Reader {
    pub(super) fn new(findings: Vec<Diagnostic>) -> Self {
        Self {
            findings,
            code: SHAPE,
        }
    }

    pub(super) fn report(&mut self, finding: Diagnostic) {
        self.findings.push(finding);
    }

    /// Reports a fault of shape. It gives `None`, so that a reader can end with it.
    pub(super) fn refuse<T>(&mut self, span: Span, message: impl Into<String>) -> Option<T> {
        self.report(Diagnostic::new(self.code, span, message));
        None
    }

    pub(super) fn with_code<T>(
        &mut self,
        code: &'static str,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.code, code);
        let value = read(self);
        self.code = outer;
        value
    }

    pub(super) fn mismatch(&self, entry: Entry<'_>, wanted: &str) -> Diagnostic {
        let found = match entry.value.kind() {
            Kind::Integer | Kind::Float | Kind::Bool => format!("`{}`", entry.value.text()),
            other => other.describe().to_owned(),
        };
        let message = format!("`{}` takes {wanted}, not {found}", entry.key.text());
        Diagnostic::new(self.code, focus(entry), message)
    }

    pub(super) fn wrong<T>(&mut self, entry: Entry<'_>, wanted: &str) -> Option<T> {
        self.report(self.mismatch(entry, wanted));
        None
    }

    /// A number or a boolean that `read` takes. One that it refuses may only have been put in quotes.
    pub(super) fn scalar<T>(
        &mut self,
        entry: Entry<'_>,
        wanted: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Option<T> {
        let value = entry.value;
        if let Some(taken) = read(&value.to_json()) {
            return Some(taken);
        }
        let mut finding = self.mismatch(entry, wanted);
        let is_quoted = matches!(value.style(), Style::SingleQuoted | Style::DoubleQuoted);
        if is_quoted && value.text().parse().is_ok_and(|bare| read(&bare).is_some()) {
            let edit = Edit::replace(value.span(), value.text());
            finding = finding
                .with_help("the quotes make it a string")
                .with_fix(Fix::suggested("Remove the quotes", vec![edit]));
        }
        self.report(finding);
        None
    }

    pub(super) fn map<'a>(&mut self, entry: Entry<'a>) -> Option<Node<'a>> {
        match entry.value.kind() {
            Kind::Map => Some(entry.value),
            _ => self.wrong(entry, "a map"),
        }
    }

    /// Reads the value under `key`, if `map` has one.
    pub(super) fn field<'a, T>(
        &mut self,
        map: Node<'a>,
        key: &str,
        read: impl FnOnce(&mut Self, Entry<'a>) -> Option<T>,
    ) -> Option<T> {
        read(self, map.entry(key)?)
    }

    /// Reads each item of a list, as if it stood alone under the list's key.
    pub(super) fn list<'a, T>(
        &mut self,
        entry: Entry<'a>,
        mut read: impl FnMut(&mut Self, Entry<'a>) -> Option<T>,
    ) -> Option<Vec<T>> {
        if entry.value.kind() != Kind::List {
            return self.wrong(entry, "a list");
        }
        Some(
            entry
                .value
                .items()
                .filter_map(|value| read(self, Entry { value, ..entry }))
                .collect(),
        )
    }

    pub(super) fn filled_list<'a, T>(
        &mut self,
        entry: Entry<'a>,
        read: impl FnMut(&mut Self, Entry<'a>) -> Option<T>,
    ) -> Option<Vec<T>> {
        let items = self.list(entry, read)?;
        if entry.value.items().next().is_none() {
            return self.refuse(
                entry.value.span(),
                format!("`{}` cannot be empty", entry.key.text()),
            );
        }
        Some(items).filter(|items| !items.is_empty())
    }

    /// Reads each entry of a map whose keys are the author's.
    pub(super) fn each<'a, T>(
        &mut self,
        entry: Entry<'a>,
        mut read: impl FnMut(&mut Self, Entry<'a>) -> Option<T>,
    ) -> Option<Vec<T>> {
        let entries = self.map(entry)?.entries();
        let mut all = Vec::with_capacity(entries.clone().count());
        all.extend(entries.filter_map(|entry| read(self, entry)));
        Some(all)
    }

    /// A string. A number or a boolean is reported, and read as its text.
    fn string<'a>(&mut self, entry: Entry<'a>) -> Option<Node<'a>> {
        let value = entry.value;
        match value.kind() {
            Kind::String => {}
            Kind::Integer | Kind::Float | Kind::Bool => {
                let fix = Fix::safe(
                    "Quote it",
                    vec![Edit::replace(value.span(), edit::quote(value.text()))],
                );
                self.report(
                    self.mismatch(entry, "a string")
                        .with_help("put it in quotes")
                        .with_fix(fix),
                );
            }
            Kind::Null | Kind::List | Kind::Map => return self.wrong(entry, "a string"),
        }
        Some(value)
    }

    pub(super) fn name(&mut self, entry: Entry<'_>) -> Option<Name> {
        self.string(entry).map(Node::name)
    }

    pub(super) fn filled(&mut self, entry: Entry<'_>) -> Option<Name> {
        let name = self.name(entry)?;
        if name.is_empty() {
            return self.refuse(
                entry.value.span(),
                format!("`{}` cannot be empty", entry.key.text()),
            );
        }
        Some(name)
    }

    pub(super) fn text(&mut self, entry: Entry<'_>) -> Option<String> {
        self.name(entry).map(|name| name.value)
    }

    pub(super) fn template(&mut self, entry: Entry<'_>) -> Option<Template> {
        self.string(entry)
            .map(|node| Template::from_node(node, &mut self.findings))
    }

    pub(super) fn flag(&mut self, entry: Entry<'_>) -> Option<bool> {
        self.scalar(entry, "`true` or `false`", Value::as_bool)
    }

    pub(super) fn whole(&mut self, entry: Entry<'_>) -> Option<u64> {
        self.scalar(entry, "a whole number", Value::as_u64)
    }

    pub(super) fn positive<T: TryFrom<u64>>(&mut self, entry: Entry<'_>) -> Option<T> {
        self.scalar(entry, "a whole number from 1 up", |value| {
            T::try_from(value.as_u64().filter(|&number| number > 0)?).ok()
        })
    }

    /// One of the words in `options`.
    pub(super) fn choice<T: Copy>(
        &mut self,
        entry: Entry<'_>,
        options: &[(&'static str, T)],
    ) -> Option<Spanned<T>> {
        let word = entry.value.as_str();
        if let Some(&(_, value)) = options.iter().find(|(name, _)| word == Some(name)) {
            return Some(Spanned::new(value, entry.value.span()));
        }
        let names = options.iter().map(|&(name, _)| name);
        let Some(word) = word else {
            return self.wrong(entry, &format!("one of {}", suggest::list(names)));
        };
        let message = format!("`{}` cannot be `{word}`", entry.key.text());
        self.report(
            Diagnostic::new(self.code, entry.value.span(), message)
                .suggesting(&entry.value.name(), names),
        );
        None
    }

    pub(super) fn data(&mut self, node: Node<'_>) -> Data {
        let kind = match node.kind() {
            Kind::String => DataKind::Text(Template::from_node(node, &mut self.findings)),
            Kind::List => DataKind::List(node.items().map(|item| self.data(item)).collect()),
            Kind::Map => {
                DataKind::Map(node.entries().map(|entry| self.named_data(entry)).collect())
            }
            _ => DataKind::Scalar(node.to_json()),
        };
        Data {
            span: node.span(),
            kind,
        }
    }

    /// Data for a place that takes no string, where white space around an expression means nothing.
    pub(super) fn trimmed_data(&mut self, node: Node<'_>) -> Data {
        let mut data = self.data(node);
        if let DataKind::Text(template) = &mut data.kind {
            template.trim_around_expr();
        }
        data
    }

    pub(super) fn fields(&mut self, entry: Entry<'_>) -> Option<Vec<Field>> {
        self.each(entry, |reader, entry| Some(reader.named_data(entry)))
    }

    fn named_data(&mut self, entry: Entry<'_>) -> Field {
        Field {
            name: entry.key.name(),
            value: self.data(entry.value),
        }
    }
}

/// What to underline for a wrong value: itself if it is a scalar, and else its key.
pub(super) fn focus(entry: Entry<'_>) -> Span {
    let is_compact = !entry.value.span().is_empty() && entry.value.children().next().is_none();
    if is_compact {
        entry.value.span()
    } else {
        entry.key.span()
    }
}

/// Whether `text` is lowercase letters, digits and `joiner`, starting with a letter.
pub(super) fn is_id(text: &str, joiner: u8) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == joiner)
}

/// The nearest thing to `text` that [`is_id`] might accept.
pub(super) fn to_id(text: &str, joiner: &str) -> String {
    let words = text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(joiner).to_ascii_lowercase()
}
