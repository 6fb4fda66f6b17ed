//! Users' text on a terminal, where it must stay text.

use std::fmt::{self, Display, Write};
use std::path::Path;

use super::DIM;

/// Shows text on one line, with anything that a terminal would obey written as an escape.
pub(crate) struct Inert<T>(pub(crate) T);

/// As [`Inert`], but keeps line breaks and tabs.
pub(crate) struct InertLines<T>(pub(crate) T);

impl<T: Display> Display for Inert<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&escape(&self.0.to_string(), &[]))
    }
}

impl<T: Display> Display for InertLines<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.0.to_string().replace("\r\n", "\n");
        f.write_str(&escape(&text, &['\n', '\t']))
    }
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        // Directional marks reorder a line, so that a command reads as another.
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() || reorders) && !kept.contains(&c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// `path` as it is shortest to type: from the working directory, if it is inside it.
pub(crate) fn path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    Inert(path.strip_prefix(here).unwrap_or(path).display()).to_string()
}

/// Aligns `rows` under `header`. Cells are plain text, and are made inert here.
pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows = rows.into_iter();
    let rows: Vec<_> = rows.map(|row| row.map(|cell| escape(&cell, &[]))).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        let cells = rows.iter().map(|row| row[column].chars().count());
        cells.fold(header[column].len(), usize::max)
    });
    let aligned = |cells: [&str; N]| {
        let mut line = String::new();
        for (cell, width) in cells.into_iter().zip(widths) {
            line.push_str(cell);
            line.extend(std::iter::repeat_n(' ', width + 2 - cell.chars().count()));
        }
        line.trim_end().to_owned()
    };
    let mut text = format!("{DIM}{}{DIM:#}\n", aligned(header));
    for row in &rows {
        writeln!(text, "{}", aligned(row.each_ref().map(String::as_str))).ok();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_a_terminal_would_obey_and_nothing_else() {
        let text = "é\u{1b}[2J\r\u{202e}\nok";
        assert_eq!(Inert(text).to_string(), r"é\u{1b}[2J\r\u{202e}\nok");
        assert_eq!(InertLines("a\r\nb\u{7}").to_string(), "a\nb\\u{7}");
    }

    #[test]
    fn columns_align_by_characters() {
        let rows = [["été", "1"], ["x", "2"]].map(|row| row.map(String::from));
        assert!(table(["A", "B"], rows).ends_with("été  1\nx    2\n"));
    }
}
