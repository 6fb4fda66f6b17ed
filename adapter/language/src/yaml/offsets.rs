//! Maps offsets in a scalar's value back to the text that it was written as.
//!
//! Folding and indentation change only white space. So the other characters of a value stand in the
//! same order in its source, each as itself or as one escape, and aligning those is enough.

use std::ops::Range;

use super::{Node, Style};
use crate::Span;

/// Where each part of a string stands in the file.
#[derive(Clone, Debug)]
pub enum OffsetMap {
    /// The string is a copy of the text from this offset on.
    Shifted(usize),
    /// The string comes from elsewhere, and all of it is shown at this span.
    Fixed(Span),
    /// Never empty.
    Runs(Vec<Run>),
}

/// Bytes of the value that are copied from the source, or one character that is escaped there.
#[derive(Clone, Debug)]
pub struct Run {
    value: Range<usize>,
    source: Range<usize>,
}

impl OffsetMap {
    /// The text that `range` of the string was written as.
    pub fn span(&self, range: Range<usize>) -> Span {
        let runs = match self {
            Self::Shifted(by) => return Span::new(by + range.start, by + range.end),
            Self::Fixed(span) => return *span,
            Self::Runs(runs) => runs,
        };
        let last = runs
            .partition_point(|run| run.value.start < range.end)
            .saturating_sub(1);
        let end = runs[last].locate(range.end);
        let first = runs.get(runs.partition_point(|run| run.value.end <= range.start));
        Span::new(
            first.map_or(end, |run| run.locate(range.start).min(end)),
            end,
        )
    }
}

impl Run {
    fn locate(&self, offset: usize) -> usize {
        if offset >= self.value.end {
            self.source.end
        } else {
            self.source.start + offset.saturating_sub(self.value.start)
        }
    }
}

impl Node<'_> {
    /// The map from this scalar's [`text`](Self::text) to the file.
    pub fn offsets(self) -> OffsetMap {
        if !self.slot().is_decoded {
            return OffsetMap::Shifted(self.slot().value[0] as usize);
        }
        let (style, span) = (self.style(), self.span());
        let source = &self.document.text[..span.end];
        let quoted = matches!(style, Style::SingleQuoted | Style::DoubleQuoted);
        let mut at = span.start + usize::from(quoted);
        let mut runs: Vec<Run> = Vec::new();
        let mut extendable = false;
        for (offset, c) in self.text().char_indices().filter(|(_, c)| !is_blank(*c)) {
            let Some(written) = next_written(source, at, style) else {
                break;
            };
            at = written.end;
            let value = offset..offset + c.len_utf8();
            let copied = source[written.clone()] == self.text()[value.clone()];
            match runs.last_mut() {
                Some(run)
                    if extendable
                        && copied
                        && source[run.source.end..written.start]
                            == self.text()[run.value.end..offset] =>
                {
                    (run.value.end, run.source.end) = (value.end, written.end);
                }
                _ => runs.push(Run {
                    value,
                    source: written,
                }),
            }
            extendable = copied;
        }
        if runs.is_empty() {
            OffsetMap::Fixed(span)
        } else {
            OffsetMap::Runs(runs)
        }
    }
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | '\r')
}

/// The next character or escape from `at` that does not stand for white space.
fn next_written(source: &str, mut at: usize, style: Style) -> Option<Range<usize>> {
    loop {
        let rest = source.get(at..)?;
        let c = rest.chars().next()?;
        let (length, blank) = match (style, c) {
            (Style::SingleQuoted, '\'') => (2, false),
            (Style::DoubleQuoted, '\\') => escape(rest)?,
            _ => (c.len_utf8(), is_blank(c)),
        };
        if !blank {
            return source.get(at..at + length).map(|_| at..at + length);
        }
        at += length;
    }
}

/// The length of the escape that starts `text`, and whether it stands for white space or nothing.
fn escape(text: &str) -> Option<(usize, bool)> {
    let letter = text[1..].chars().next()?;
    let length = match letter {
        'x' => 4,
        'u' => 6,
        'U' => 10,
        _ => return Some((2, is_blank(letter) || matches!(letter, 'n' | 'r' | 't'))),
    };
    let code = u32::from_str_radix(text.get(2..length)?, 16).ok()?;
    // Only half of a surrogate pair is not a character.
    Some(char::from_u32(code).map_or((2 * length, false), |c| (length, is_blank(c))))
}
