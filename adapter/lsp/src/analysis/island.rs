//! The half-written `${{ }}` that a cursor stands in, read backwards from the cursor.

use holdpoint_language::Span;
use holdpoint_language::expr::{self, Expr, ExprKind, Function};

use super::cursor::Cursor;

pub(super) struct OpenIsland<'a> {
    /// The expression from its start up to `word`.
    before: &'a str,
    /// The name that the cursor touches, which may be empty.
    pub(super) word: Span,
}

/// What stands before a name.
pub(super) enum Receiver {
    None,
    /// A value and a dot.
    Value(Expr),
    /// A dot after something that does not parse.
    Unknown,
}

impl<'a> OpenIsland<'a> {
    pub(super) fn at(cursor: &Cursor<'a>) -> Option<Self> {
        let (outside, inside) = cursor.written().rsplit_once("${{")?;
        if inside.contains("}}") || outside.ends_with('\\') && !outside.ends_with("\\\\") {
            return None;
        }
        let before = inside.trim_end_matches(is_name_part);
        let after = &cursor.workflow.text()[cursor.offset..];
        let word = Span::new(
            cursor.offset - (inside.len() - before.len()),
            cursor.offset + (after.len() - after.trim_start_matches(is_name_part).len()),
        );
        Some(Self { before, word })
    }

    /// Whether the cursor is inside a string literal.
    pub(super) fn is_in_string(&self) -> bool {
        let follow = |open: Option<char>, letter: char| match open {
            None => Some(letter).filter(|letter| matches!(letter, '"' | '\'')),
            Some(quote) => open.filter(|_| quote != letter),
        };
        self.before.chars().fold(None, follow).is_some()
    }

    pub(super) fn receiver(&self) -> Receiver {
        let Some(before) = self.before.strip_suffix('.') else {
            return Receiver::None;
        };
        let mut depth = 0_usize;
        let outside = before.trim_end_matches(|letter| {
            match letter {
                ']' | ')' => depth += 1,
                '[' | '(' if depth > 0 => depth -= 1,
                _ => return depth > 0 || letter == '.' || is_name_part(letter),
            }
            true
        });
        match expr::parse(&before[outside.len()..]) {
            Ok(value) if !matches!(value.kind, ExprKind::Literal(_)) => Receiver::Value(value),
            _ => Receiver::Unknown,
        }
    }

    /// The innermost function whose parenthesis is still open.
    pub(super) fn call(&self) -> Option<Function> {
        let mut closed = 0_usize;
        self.before
            .rmatch_indices(['(', ')'])
            .find_map(|(at, parenthesis)| {
                if parenthesis == ")" {
                    closed += 1;
                } else if closed > 0 {
                    closed -= 1;
                } else {
                    return function_named(self.before[..at].rsplit(|c| !is_name_part(c)).next()?);
                }
                None
            })
    }
}

pub(super) fn function_named(name: &str) -> Option<Function> {
    let mut functions = Function::ALL.into_iter();
    functions.find(|function| function.as_str() == name)
}

/// Wider than the grammar, so that a letter which no name may hold does not start a new word.
pub(super) fn is_name_part(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}
