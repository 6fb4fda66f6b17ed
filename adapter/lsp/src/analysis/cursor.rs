//! Where a cursor stands in the document, read from indentation and brackets alone.
//!
//! The line being typed seldom parses, so the tree cannot say where it belongs.

use holdpoint_language::edit::line_at;
use holdpoint_language::yaml::Node;
use holdpoint_language::{Span, Task, Workflow};

/// A place in the text, and the way to it from the top of the document.
#[derive(Debug)]
pub(super) struct Cursor<'a> {
    pub(super) workflow: &'a Workflow,
    pub(super) offset: usize,
    /// Leads to the map that takes the key being typed, or to the value being typed.
    pub(super) path: Vec<Step<'a>>,
    pub(super) role: Role,
    /// Where that key or value starts, at its quote if it has one.
    pub(super) start: usize,
    /// Whether it is inside brackets or braces.
    pub(super) in_flow: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step<'a> {
    Key(&'a str),
    /// The item of a list that starts at this offset.
    Item(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Key,
    Value,
    /// First on a line that has no colon, where either could stand.
    Either,
}

impl<'a> Cursor<'a> {
    /// `None` in a comment, and where nothing more can be written.
    pub(super) fn at(workflow: &'a Workflow, offset: usize) -> Option<Self> {
        let text = workflow.text();
        let mut cursor = Self {
            workflow,
            offset,
            path: Vec::new(),
            role: Role::Either,
            start: offset,
            in_flow: false,
        };
        let tasks_above = workflow.tasks.partition_point(|it| it.span.start <= offset);
        let task = workflow.tasks[..tasks_above].last().map(|it| it.span.start);
        let mut lines = vec![Line::read(text, offset, true)];
        let mut above = lines[0].start;
        while let Some(level) = lines.last().map(Line::level).filter(|it| *it > (0, false)) {
            // Level with a task's id is under `tasks`, which saves reading every line above.
            if task == Some(above + level.0) {
                cursor.path.push(Step::Key("tasks"));
                break;
            }
            let Some(end) = above.checked_sub(1) else {
                break;
            };
            let line = Line::read(text, end, false);
            above = line.start;
            let is_empty = is_blank(&text[line.content..line.end]) && line.dashes.is_empty();
            if !is_empty && line.level() < level {
                lines.push(line);
            }
        }
        cursor.descend(lines)
    }

    /// Follows `lines`, which run from the cursor's own outwards.
    fn descend(mut self, mut lines: Vec<Line>) -> Option<Self> {
        let text = self.workflow.text();
        while let Some(line) = lines.pop() {
            self.path
                .extend(line.dashes.iter().copied().map(Step::Item));
            let content = &text[line.content..line.end];
            let key = split_key(content).map(|(key, colon)| (key, line.content + colon));
            match (key, lines.last()) {
                (None, _) if content.starts_with(['{', '[']) && line.content < self.offset => {
                    return self.enter_value(line.content);
                }
                (None, None) if content.starts_with('#') => return None,
                (None, None) => self.start = line.content,
                // In a list, `nika:` is the start of a tool's name.
                (Some(("nika", _)), None) if !line.dashes.is_empty() => self.start = line.content,
                (Some((_, colon)), None) if self.offset <= colon => {
                    (self.role, self.start) = (Role::Key, line.content);
                }
                (None, Some(_)) if is_blank(content) => {}
                (None, Some(_)) => return self.enter_value(line.content),
                // The first key of a list's item is beside the lines under it, not above them.
                (Some(_), Some(inner)) if inner.level() <= (line.content - line.start, false) => {}
                (Some((key, colon)), inner) => {
                    self.path.push(Step::Key(key));
                    let value = text[colon + 1..line.end].trim_start();
                    if inner.is_none() || !is_blank(value) {
                        return self.enter_value(line.end - value.len());
                    }
                }
            }
        }
        Some(self)
    }

    fn enter_value(mut self, start: usize) -> Option<Self> {
        (self.role, self.start) = (Role::Value, start.min(self.offset));
        let written = self.written();
        if written.starts_with(['{', '[']) {
            return self.enter_flow();
        }
        let rest = match written.as_bytes() {
            [b'|' | b'>', ..] => "",
            [b'"' | b'\'', ..] => quoted_length(written).map_or("", |end| &written[end..]),
            _ => written,
        };
        (!rest.starts_with('#') && !rest.contains(" #")).then_some(self)
    }

    fn enter_flow(mut self) -> Option<Self> {
        let text = self.workflow.text();
        // Each open bracket: the length of the path at it, and whether it opens a map.
        let mut open: Vec<(usize, bool)> = Vec::new();
        let mut at = self.start;
        self.in_flow = true;
        while let Some(letter) = text[at..self.offset].chars().next() {
            let rest = &text[at..self.offset];
            let is_first = at == self.start;
            let mut next = at + letter.len_utf8();
            match letter {
                '"' | '\'' if is_first => next = at + quoted_length(rest).unwrap_or(rest.len()),
                '$' if rest.starts_with("${{") => {
                    next = at + rest.find("}}").map_or(rest.len(), |end| end + 2);
                }
                '#' if text[..at].ends_with([' ', '\r', '\n']) => {
                    next = at + rest.find(['\r', '\n'])?;
                    if is_first {
                        self.start = next;
                    }
                }
                '{' | '[' | ',' => {
                    if letter != ',' {
                        open.push((self.path.len(), letter == '{'));
                    }
                    let &(depth, is_map) = open.last()?;
                    self.path.truncate(depth);
                    self.path.extend((!is_map).then_some(Step::Item(next)));
                    self.role = if is_map { Role::Key } else { Role::Value };
                    self.start = next;
                }
                '}' | ']' => {
                    open.pop().filter(|_| !open.is_empty())?;
                }
                ':' if self.role == Role::Key => {
                    self.path.push(Step::Key(unquote(&text[self.start..at])));
                    (self.role, self.start) = (Role::Value, next);
                }
                _ if is_first && letter.is_whitespace() => self.start = next,
                _ => {}
            }
            at = next;
        }
        Some(self)
    }

    /// The key or value, as far as the cursor.
    pub(super) fn written(&self) -> &'a str {
        &self.workflow.text()[self.start..self.offset]
    }

    /// The whole key or value without its quotes, if it is one word.
    pub(super) fn word(&self) -> Option<Span> {
        let is_part = |letter: char| {
            letter.is_alphanumeric()
                || "_-./*@".contains(letter)
                || letter == ':' && self.role != Role::Key
        };
        let before = self.written().trim_start_matches(['"', '\'', '!']);
        let after = &self.workflow.text()[self.offset..];
        let after = after.len() - after.trim_start_matches(is_part).len();
        let span = Span::new(self.offset - before.len(), self.offset + after);
        before.chars().all(is_part).then_some(span)
    }

    /// The task that the path leads into, and the rest of the path.
    pub(super) fn in_task(&self) -> Option<(&'a Task, &[Step<'a>])> {
        match self.path.as_slice() {
            [Step::Key("tasks"), Step::Key(name), rest @ ..] => {
                Some((self.workflow.task(name)?, rest))
            }
            _ => None,
        }
    }

    pub(super) fn task(&self) -> Option<&'a Task> {
        self.in_task().map(|(task, _)| task)
    }

    /// What the tree holds at the end of the path.
    pub(super) fn node(&self) -> Option<Node<'a>> {
        let document = &self.workflow.document;
        let (top, path) = match self.in_task() {
            Some((task, rest)) => (document.node(task.node)?, rest),
            None => (document.root()?, self.path.as_slice()),
        };
        path.iter().try_fold(top, |node, step| match *step {
            Step::Key(key) => node.get(key),
            Step::Item(start) => {
                let mut items = node.items();
                let item = items.find(|item| item.span().start >= start)?;
                Some(item).filter(|item| item.span().start <= self.offset)
            }
        })
    }
}

/// A line, split into its indentation, its list markers and the rest.
struct Line {
    start: usize,
    indent: usize,
    dashes: Vec<usize>,
    content: usize,
    end: usize,
}

impl Line {
    /// The line that holds `offset`. On the cursor's own, indentation and markers end there.
    fn read(text: &str, offset: usize, is_cursor: bool) -> Self {
        let Span { start, end } = line_at(text, offset);
        let limit = offset.min(end);
        let skip = |from: usize| limit - text[from..limit].trim_start_matches(' ').len();
        let mark = text[start..limit].strip_prefix('\u{feff}');
        let first = mark.map_or(start, |rest| limit - rest.len());
        let mut content = skip(first);
        let indent = content - first;
        let mut dashes = Vec::new();
        while text[content..limit].starts_with("- ") || !is_cursor && &text[content..end] == "-" {
            dashes.push(content);
            content = skip(content + 1);
        }
        Self {
            start,
            indent,
            dashes,
            content,
            end,
        }
    }

    /// A list may be indented no further than its key, and is still inside it.
    fn level(&self) -> (usize, bool) {
        (self.indent, !self.dashes.is_empty())
    }
}

fn is_blank(content: &str) -> bool {
    matches!(content.trim_start().as_bytes(), [] | [b'#', ..])
}

/// The key that `content` starts with, and the position of its colon.
fn split_key(content: &str) -> Option<(&str, usize)> {
    let from = match content.as_bytes().first()? {
        b'"' | b'\'' => quoted_length(content)?,
        _ => 0,
    };
    let ends_key =
        |&at: &usize| matches!(content.as_bytes().get(at + 1), None | Some(b' ' | b'\t'));
    let colons = content[from..].match_indices(':');
    let colon = colons.map(|(at, _)| from + at).find(ends_key)?;
    let is_key = !content[from..colon].contains(['{', '[', '#']);
    is_key.then(|| (unquote(&content[..colon]), colon))
}

fn unquote(key: &str) -> &str {
    key.trim().trim_matches(['"', '\''])
}

/// The length of the quoted scalar that `text` starts with, if it closes.
fn quoted_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 1;
    loop {
        at += match (bytes[0], bytes.get(at..)?) {
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => 2,
            (quote, [byte, ..]) if quote == *byte => return Some(at + 1),
            _ => 1,
        };
    }
}
