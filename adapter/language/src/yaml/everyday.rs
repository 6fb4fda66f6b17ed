//! Reads the YAML that nearly every workflow is written in, several times faster than the parser.
//!
//! It knows block and flow collections, scalars on one line, `|` blocks and comments. At anything
//! else, and at every mistake, it gives up, and the parser reads the text from its start.
//!
//! Invariant: a tree from here is the one that the parser would have given.

use std::borrow::Cow;

use super::build::Builder;
use super::{Document, Kind, MAX_DEPTH, Style};
use crate::Span;

/// YAML bounds the length of a key that has no `?` before it.
const MAX_KEY_BYTES: usize = 1_000;
/// Stands for the end of the text, which may hold no such byte itself.
const END: u8 = 0;

/// The tree of `text`. Its document has no text yet.
pub(super) fn read(text: &str) -> Option<Document> {
    if !has_ordinary_characters(text) {
        return None;
    }
    let mut reader = Reader {
        text,
        at: 0,
        line_start: 0,
        tree: Builder::new(text),
    };
    reader.skip_blanks();
    reader.block_node(0)?;
    (reader.peek() == END).then(|| reader.tree.into_document())
}

fn has_ordinary_characters(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_control = |byte: u8| byte.is_ascii_control() && byte != b'\n' && byte != b'\r';
    let is_special = |c| {
        matches!(
            c,
            '\u{80}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    // With no early exit, the compiler looks at many bytes at once.
    !bytes
        .iter()
        .fold(false, |found, &byte| found | is_control(byte))
        && memchr::memchr_iter(b'\r', bytes).all(|at| bytes.get(at + 1) == Some(&b'\n'))
        && (text.is_ascii() || !text.contains(is_special))
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    line_start: usize,
    tree: Builder<'a>,
}

struct Scalar<'a> {
    value: Cow<'a, str>,
    style: Style,
    span: Span,
}

/// Each of the block forms leaves the reader at the first thing on a later line.
impl Reader<'_> {
    /// A node whose further lines are indented by `indent` at least.
    fn block_node(&mut self, indent: usize) -> Option<()> {
        let column = self.column();
        if self.is_at_dash() {
            return self.block_list(column);
        }
        if matches!(self.peek(), b'|' | b'[' | b'{') {
            return self.value(indent);
        }
        let mut scalar = self.scalar(Style::Block)?;
        if self.peek() != b':' {
            self.push(&scalar);
            return self.end_line();
        }
        self.begin(Kind::Map, Style::Block, Span::at(scalar.span.start))?;
        loop {
            self.key(&scalar).filter(|()| is_blank(self.peek()))?;
            self.block_value(column)?;
            if self.peek() == END || self.column() < column {
                self.tree.close(None);
                return Some(());
            }
            (self.column() == column).then_some(())?;
            scalar = self.scalar(Style::Block)?;
        }
    }

    /// What follows a key that stands at `column`.
    fn block_value(&mut self, column: usize) -> Option<()> {
        if !self.skip_blanks() {
            return self.value(column + 1);
        }
        let is_nested = self.column() > column || self.column() == column && self.is_at_dash();
        is_nested.then(|| self.block_node(column + 1))?
    }

    fn block_list(&mut self, column: usize) -> Option<()> {
        self.begin(Kind::List, Style::Block, Span::at(self.at))?;
        while self.column() == column && self.is_at_dash() {
            self.at += 1;
            self.skip_spaces();
            self.block_node(column + 1)?;
        }
        self.tree.close(None);
        (self.peek() == END || self.column() <= column).then_some(())
    }

    /// Any node but a block collection.
    fn value(&mut self, indent: usize) -> Option<()> {
        if self.peek() == b'|' {
            return self.literal(indent);
        }
        self.flow_node(Style::Block, indent)?;
        self.end_line()
    }

    fn flow_node(&mut self, within: Style, indent: usize) -> Option<()> {
        let (kind, closer) = match self.peek() {
            b'{' => (Kind::Map, b'}'),
            b'[' => (Kind::List, b']'),
            _ => return self.scalar(within).map(|scalar| self.push(&scalar)),
        };
        self.begin(kind, Style::Flow, Span::new(self.at, self.at + 1))?;
        self.at += 1;
        self.skip_in_flow(indent)?;
        while self.peek() != closer {
            if kind == Kind::Map {
                let key = self.scalar(Style::Flow)?;
                self.key(&key)?;
                self.skip_spaces();
            }
            self.flow_node(Style::Flow, indent)?;
            self.skip_in_flow(indent)?;
            if self.peek() != closer {
                self.take(b',')?;
                self.skip_in_flow(indent)?;
            }
        }
        self.at += 1;
        self.tree.close(Some(Span::new(self.at - 1, self.at)));
        Some(())
    }

    fn literal(&mut self, least_indent: usize) -> Option<()> {
        let mut lines = self.text[self.at..].split_inclusive('\n');
        let header = lines.next()?;
        let keeps_break = match header.trim_ascii_end() {
            "|" => true,
            "|-" => false,
            _ => return None,
        };
        self.at += header.len();
        let indent_of = |line: &str| line.bytes().take_while(|&byte| byte == b' ').count();
        let first = lines
            .clone()
            .next()
            .filter(|line| !line.trim_ascii().is_empty())?;
        let indent = Some(indent_of(first)).filter(|&indent| indent >= least_indent.max(1))?;
        let (start, mut value) = (self.at + indent, String::new());
        for line in lines {
            let content = line.strip_suffix('\n')?.trim_end_matches('\r');
            if indent_of(content) < indent.min(content.len()) {
                break;
            }
            value.extend([content.get(indent..).unwrap_or_default(), "\n"]);
            self.at += line.len();
        }
        value.truncate(value.trim_end_matches('\n').len() + usize::from(keeps_break));
        self.tree
            .scalar(&value, Style::Literal, None, Span::new(start, self.at));
        self.line_start = self.at;
        self.skip_blanks();
        Some(())
    }

    fn begin(&mut self, kind: Kind, style: Style, span: Span) -> Option<()> {
        (self.tree.depth() < MAX_DEPTH).then(|| self.tree.begin(kind, style, span))
    }

    fn key(&mut self, key: &Scalar) -> Option<()> {
        (self.at - key.span.start <= MAX_KEY_BYTES).then(|| self.push(key))?;
        self.take(b':')
    }

    fn push(&mut self, scalar: &Scalar) {
        self.tree
            .scalar(&scalar.value, scalar.style, None, scalar.span);
    }
}

impl<'a> Reader<'a> {
    /// A scalar that ends on this line, in a collection of the style `within`.
    fn scalar(&mut self, within: Style) -> Option<Scalar<'a>> {
        let start = self.at;
        let (value, style) = match self.peek() {
            b'"' => (self.quoted(b'"', b'\\')?, Style::DoubleQuoted),
            b'\'' => (self.quoted(b'\'', b'\'')?, Style::SingleQuoted),
            _ => (self.plain(within == Style::Flow)?.into(), Style::Plain),
        };
        let span = Span::new(start, self.at);
        Some(Scalar { value, style, span })
    }

    fn plain(&mut self, in_flow: bool) -> Option<&'a str> {
        let (start, next) = (self.at, self.byte(self.at + 1));
        let can_start = match self.peek() {
            // At the margin, these may be the marks that separate documents.
            b'-' | b'.' if self.column() == 0 => false,
            b'-' => next == b'-' || next.is_ascii_alphanumeric(),
            first => {
                first.is_ascii_alphanumeric() || !first.is_ascii() || b"$./_(+".contains(&first)
            }
        };
        can_start.then_some(())?;
        let ends_entry = |byte| in_flow && matches!(byte, b',' | b'[' | b']' | b'{' | b'}');
        loop {
            match self.peek() {
                b'\n' | b'\r' | END => break,
                b'#' if self.byte(self.at - 1) == b' ' => break,
                b':' if is_blank(self.byte(self.at + 1)) => break,
                b':' if ends_entry(self.byte(self.at + 1)) => return None,
                byte if ends_entry(byte) => break,
                _ => self.at += 1,
            }
        }
        let value = self.text[start..self.at].trim_ascii_end();
        self.at = start + value.len();
        Some(value)
    }

    fn quoted(&mut self, quote: u8, escape: u8) -> Option<Cow<'a, str>> {
        let mut value = Cow::Borrowed("");
        self.at += 1;
        loop {
            let rest = &self.text[self.at..];
            let length = memchr::memchr3(quote, escape, b'\n', rest.as_bytes())?;
            value += &rest[..length];
            self.at += length + 1;
            value += match (self.byte(self.at - 1), self.peek()) {
                (b'\'', b'\'') => "'",
                (b'\\', b'"') => "\"",
                (b'\\', b'\\') => "\\",
                (b'\\', b'n') => "\n",
                (found, _) => return (found == quote).then_some(value),
            };
            self.at += 1;
        }
    }

    /// Passes the rest of a line that must hold no more than a comment.
    fn end_line(&mut self) -> Option<()> {
        (self.skip_blanks() || self.peek() == END).then_some(())
    }

    fn skip_in_flow(&mut self, indent: usize) -> Option<()> {
        (!self.skip_blanks() || self.column() >= indent).then_some(())
    }

    /// Passes white space and comments, and says whether that led to another line.
    fn skip_blanks(&mut self) -> bool {
        let first_line = self.line_start;
        loop {
            self.skip_spaces();
            match self.peek() {
                b'\r' => self.at += 1,
                b'\n' => {
                    self.at += 1;
                    self.line_start = self.at;
                }
                b'#' if self.column() == 0 || self.byte(self.at - 1) == b' ' => {
                    let rest = &self.text[self.at..];
                    self.at += rest.find('\n').unwrap_or(rest.len());
                }
                _ => return self.line_start != first_line,
            }
        }
    }

    fn skip_spaces(&mut self) {
        while self.peek() == b' ' {
            self.at += 1;
        }
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        (self.peek() == byte).then(|| self.at += 1)
    }

    fn is_at_dash(&self) -> bool {
        self.peek() == b'-' && self.byte(self.at + 1) == b' '
    }

    fn column(&self) -> usize {
        self.at - self.line_start
    }

    fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(END)
    }
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | END)
}
