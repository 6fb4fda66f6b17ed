//! Finds the `${{ }}` in a string, and resolves the backslashes before them.

use memchr::memchr_iter;

use super::{Expr, ExprKind, Island, Template, parser};
use crate::yaml::{Node, OffsetMap};
use crate::{Diagnostic, Name, Span};

const OPEN: &str = "${{";
const CLOSE: &str = "}}";

impl Template {
    /// Whether `text` has an opener, even one that is escaped or never closed.
    pub fn is_in(text: &str) -> bool {
        find_opener(text, 0).is_some()
    }

    /// The template of a file that has yet to be read.
    pub(crate) fn unread(file: Name, span: Span) -> Self {
        let file = Some(Box::new(file));
        Self {
            span,
            file,
            ..Self::default()
        }
    }

    /// The template that a scalar holds.
    pub(crate) fn from_node(node: Node<'_>, findings: &mut Vec<Diagnostic>) -> Self {
        if Self::is_in(node.text()) {
            return Self::parse(node.text(), node.span(), &node.offsets(), findings);
        }
        Self {
            span: node.span(),
            text: node.text().to_owned(),
            ..Self::default()
        }
    }

    pub(crate) fn parse(
        source: &str,
        span: Span,
        offsets: &OffsetMap,
        findings: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut text = String::with_capacity(source.len());
        let mut islands = Vec::with_capacity(1);
        let mut done = 0;
        let mut quotes_balance = true;
        while let Some(open) = find_opener(source, done) {
            let before = source[done..open].trim_end_matches('\\');
            let backslashes = open - done - before.len();
            text.push_str(&source[done..open - backslashes.div_ceil(2)]);
            let start = open + OPEN.len();
            if backslashes % 2 == 1 {
                text.push_str(OPEN);
                done = start;
                continue;
            }
            // After one search has run off the end, repeating it would be quadratic.
            let outside_quotes = quotes_balance.then(|| find_closer(source, start)).flatten();
            quotes_balance = outside_quotes.is_some();
            let first = || source[start..].find(CLOSE).map(|at| start + at);
            let Some(end) = outside_quotes.or_else(first) else {
                let opener = offsets.span(open..start);
                let finding = Diagnostic::new("NIKA-VAR-008", opener, "this `${{` is never closed");
                findings.push(
                    finding.with_help("close it with `}}`, or write `\\${{` to mean the text"),
                );
                done = open;
                break;
            };
            done = end + CLOSE.len();
            let expr = parser::parse(source, start..end, offsets).unwrap_or_else(|finding| {
                findings.push(*finding);
                Expr {
                    span: offsets.span(start..end),
                    kind: ExprKind::Invalid,
                }
            });
            islands.push(Island {
                span: offsets.span(open..done),
                expr,
                range: text.len()..text.len() + done - open,
            });
            text.push_str(&source[open..done]);
        }
        text.push_str(&source[done..]);
        Self {
            span,
            file: None,
            text,
            islands,
        }
    }
}

fn find_opener(text: &str, from: usize) -> Option<usize> {
    memchr_iter(b'$', &text.as_bytes()[from..])
        .map(|at| from + at)
        .find(|&at| text[at..].starts_with(OPEN))
}

/// The first `}}` that is not inside a string literal.
fn find_closer(text: &str, from: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut quote = None;
    let mut at = from;
    while let Some(&byte) = bytes.get(at) {
        match (quote, byte) {
            (None, b'}') if bytes.get(at + 1) == Some(&b'}') => return Some(at),
            (None, b'\'' | b'"') => quote = Some(byte),
            (Some(_), b'\\') => at += 1,
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        at += 1;
    }
    None
}
