//! A document's text, and the map between its byte offsets and the client's positions.

use std::sync::{Arc, OnceLock};

use holdpoint_language::Span;
use line_index::{LineCol, LineIndex, TextSize, WideEncoding, WideLineCol};
use lsp_types::{Position, PositionEncodingKind, Range, TextDocumentContentChangeEvent};

/// The unit in which the client counts columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    /// The first of the client's that is known, since it lists them by preference.
    pub(super) fn choose(offered: &[PositionEncodingKind]) -> Self {
        let known = |kind| {
            [Self::Utf8, Self::Utf16, Self::Utf32]
                .into_iter()
                .find(|it| it.kind() == kind)
        };
        offered.iter().cloned().find_map(known).unwrap_or_default()
    }

    pub(super) fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    fn wide(self) -> Option<WideEncoding> {
        match self {
            Self::Utf8 => None,
            Self::Utf16 => Some(WideEncoding::Utf16),
            Self::Utf32 => Some(WideEncoding::Utf32),
        }
    }
}

#[derive(Clone)]
pub(super) struct Text {
    content: Arc<str>,
    encoding: Encoding,
    lines: Arc<OnceLock<LineIndex>>,
}

impl Text {
    pub(super) fn new(content: impl Into<Arc<str>>, encoding: Encoding) -> Self {
        Self {
            content: content.into(),
            encoding,
            lines: Arc::default(),
        }
    }

    /// Another text, whose columns are counted as this one's are.
    pub(super) fn like(&self, content: Arc<str>) -> Self {
        Self::new(content, self.encoding)
    }

    pub(super) fn as_str(&self) -> &str {
        &self.content
    }

    pub(super) fn shared(&self) -> Arc<str> {
        Arc::clone(&self.content)
    }

    pub(super) fn changed(&self, change: TextDocumentContentChangeEvent) -> Self {
        let Some(range) = change.range else {
            return Self::new(change.text, self.encoding);
        };
        let Span { start, end } = self.span(range);
        let parts = [&self.content[..start], &change.text, &self.content[end..]];
        Self::new(parts.concat(), self.encoding)
    }

    /// A position past the end of its line means that end, and one past the last line the text's.
    pub(super) fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(whole) = self.lines().line(line) else {
            return self.content.len();
        };
        let col = character.min(whole.len().into());
        let narrow = |wide| self.lines().to_utf8(wide, WideLineCol { line, col });
        let col = self
            .encoding
            .wide()
            .and_then(narrow)
            .map_or(col, |it| it.col);
        let written = self.content[whole].trim_end_matches(['\r', '\n']);
        usize::from(whole.start()) + written.floor_char_boundary(col as usize)
    }

    pub(super) fn span(&self, range: Range) -> Span {
        Span::at(self.offset(range.start)).to(Span::at(self.offset(range.end)))
    }

    pub(super) fn position(&self, offset: usize) -> Position {
        let offset = TextSize::try_from(self.content.floor_char_boundary(offset));
        let place = self.lines().line_col(offset.unwrap_or_default());
        let LineCol { line, col } = place;
        let widen = |wide| self.lines().to_wide(wide, place);
        Position::new(
            line,
            self.encoding
                .wide()
                .and_then(widen)
                .map_or(col, |it| it.col),
        )
    }

    pub(super) fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    fn lines(&self) -> &LineIndex {
        self.lines.get_or_init(|| {
            if !self.content.contains('\r') {
                return LineIndex::new(&self.content);
            }
            // The protocol ends a line at a lone CR too. The stand-in keeps every offset.
            LineIndex::new(&self.content.replace("\r\n", " \n").replace('\r', "\n"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_and_offsets_agree_in_each_encoding() {
        for (encoding, column) in [
            (Encoding::Utf8, 6),
            (Encoding::Utf16, 3),
            (Encoding::Utf32, 2),
        ] {
            let text = Text::new("a\r\nb\ré😀x\n", encoding);
            let (offset, position) = (text.as_str().find('x').unwrap(), Position::new(2, column));
            assert_eq!(
                (text.position(offset), text.offset(position)),
                (position, offset)
            );
        }
    }

    #[test]
    fn a_position_that_is_nowhere_is_moved_to_the_nearest_that_is() {
        let text = Text::new("😀\r\nb", Encoding::Utf16);
        assert_eq!(text.offset(Position::new(0, 1)), 0);
        assert_eq!(text.offset(Position::new(0, u32::MAX)), 4);
        assert_eq!(text.offset(Position::new(9, 0)), 7);
    }
}
