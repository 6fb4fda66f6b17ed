//! Paths and tables on a terminal, where users' text must stay text.

use std::fmt::Write;
use std::path::Path;

pub(crate) use holdpoint_protocol::inert::{Inert, InertLines};

use super::DIM;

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
    let rows: Vec<_> = rows
        .map(|row| row.map(|cell| Inert(cell).to_string()))
        .collect();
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
    fn columns_align_by_characters() {
        let rows = [["été", "1"], ["x", "2"]].map(|row| row.map(String::from));
        assert!(table(["A", "B"], rows).ends_with("été  1\nx    2\n"));
    }
}
