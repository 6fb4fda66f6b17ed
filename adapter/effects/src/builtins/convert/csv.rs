//! CSV as spreadsheets save and open it.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use csv::{ReaderBuilder, StringRecord, WriterBuilder};
use serde_json::Value;

use super::separator;
use crate::builtins::{excerpt, plain_text};
use crate::value::{MAX_REPEATED_BYTES, MAX_VALUES};

/// As many as a spreadsheet holds.
const MAX_ROWS: usize = 1 << 20;

/// The rows of `text`: objects under a header, otherwise arrays. Every cell is text.
pub(super) fn read(text: &str, has_header: bool) -> Result<Value, String> {
    let rows = rows(text)?;
    let Some(first) = rows.first() else {
        return Ok(Value::Array(Vec::new()));
    };
    // Spreadsheets save empty columns beside a table, and not always on every row.
    let width = rows.iter().map(Row::filled_width).max().unwrap_or(0);
    if let Some(short) = rows.iter().find(|row| row.cells.len() < width) {
        let full = rows.iter().find(|row| row.filled_width() == width);
        return Err(format!(
            "line {} has {} cell(s) but line {} has {width}; quote a cell that holds the \
             separator, and remove titles and notes around the table",
            short.line,
            short.cells.len(),
            full.unwrap_or(first).line,
        ));
    }
    if !has_header {
        let width = rows.iter().map(|row| row.cells.len()).min().unwrap_or(0);
        let array = |row: &Row| row.cells.iter().take(width).collect::<Value>();
        return Ok(rows.iter().map(array).collect());
    }
    objects(first, &rows[1..], width)
}

fn objects(header: &Row, rows: &[Row], width: usize) -> Result<Value, String> {
    let columns = columns(header, rows, width)?;
    if let [(_, name)] = columns[..]
        && name.contains('|')
    {
        return Err("its cells seem to be separated by `|`; start it with the line `sep=|`".into());
    }
    // Every row repeats the names, so a small file can stand for a vast value.
    if header.cells.as_slice().len().saturating_mul(rows.len()) > MAX_REPEATED_BYTES {
        return Err("its header is too long for so many rows; set `has_header: false`".into());
    }
    // A table typed by hand has a space after each separator, which is no part of the cell.
    let spaced = header
        .cells
        .iter()
        .take(width)
        .skip(1)
        .all(|name| name.starts_with(' '));
    let object = |row: &Row| {
        let entry = |(index, name): (usize, _)| match row.cells[index].strip_prefix(' ') {
            Some(cell) if spaced && index > 0 && cell.starts_with('"') => Err(format!(
                "line {} has a space before a quote; remove it",
                row.line
            )),
            Some(cell) if spaced && index > 0 => Ok((name, cell)),
            _ => Ok((name, &row.cells[index])),
        };
        columns
            .iter()
            .copied()
            .map(entry)
            .collect::<Result<Value, _>>()
    };
    rows.iter().map(object).collect()
}

struct Row {
    line: usize,
    cells: StringRecord,
}

impl Row {
    /// The number of cells up to the last that holds anything.
    fn filled_width(&self) -> usize {
        let empty = self.cells.iter().rev().take_while(|cell| is_blank(cell));
        self.cells.len() - empty.count()
    }
}

fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

/// The rows that hold anything.
fn rows(text: &str) -> Result<Vec<Row>, String> {
    let (separator, table) = separator::find(text)?;
    let cell_ends = table
        .bytes()
        .filter(|&byte| byte == separator || matches!(byte, b'\r' | b'\n'));
    if cell_ends.count() > MAX_VALUES {
        return Err(format!("it has more than {MAX_VALUES} cells"));
    }
    let table_start = text.len() - table.len();
    if let Err((start, fault)) = check_quotes(table.as_bytes(), separator) {
        let line = Lines::new(text).at(table_start + start);
        return Err(format!("a quote on line {line} {fault}"));
    }
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(table.as_bytes());
    let mut rows = Vec::new();
    let mut lines = Lines::new(text);
    for cells in reader.into_records() {
        let cells = cells.map_err(|error| error.to_string())?;
        if rows.len() == MAX_ROWS {
            return Err(format!("it has more than {MAX_ROWS} rows"));
        }
        let start = cells.position().and_then(|at| at.byte().try_into().ok());
        let line = lines.at(table_start + start.unwrap_or(0));
        if !cells.iter().all(is_blank) {
            rows.push(Row { line, cells });
        }
    }
    Ok(rows)
}

/// Finds a quote that opens a cell and does not close it, where the parser would read on in silence.
fn check_quotes(table: &[u8], separator: u8) -> Result<(), (usize, &'static str)> {
    let ends_cell = |byte: &u8| *byte == separator || matches!(byte, b'\r' | b'\n');
    let quote_from = |from: usize| Some(from + table[from..].iter().position(|&b| b == b'"')?);
    let mut from = 0;
    while let Some(open) = quote_from(from) {
        from = open + 1;
        if !table[..open].last().is_none_or(ends_cell) {
            continue;
        }
        loop {
            from = quote_from(from).ok_or((open, "is never closed"))? + 1;
            if table.get(from) != Some(&b'"') {
                break;
            }
            from += 1;
        }
        let mut rest = table[from..].iter().take_while(|byte| !ends_cell(byte));
        if !rest.all(u8::is_ascii_whitespace) {
            let fault = "does not close at the end of its cell; quote the whole cell, and write \
                         each quote inside it twice";
            return Err((open, fault));
        }
    }
    Ok(())
}

/// Numbers lines as an editor does. The parser's own count lags after empty lines.
struct Lines<'a> {
    text: &'a [u8],
    counted_to: usize,
    line: usize,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text: text.as_bytes(),
            counted_to: 0,
            line: 1,
        }
    }

    /// The line of the first byte from `start` on that is no line end. `start` never goes back.
    fn at(&mut self, start: usize) -> usize {
        while let [byte, rest @ ..] = &self.text[self.counted_to..]
            && (self.counted_to < start || matches!(byte, b'\r' | b'\n'))
        {
            self.line += usize::from(*byte == b'\n' || *byte == b'\r' && !rest.starts_with(b"\n"));
            self.counted_to += 1;
        }
        self.line
    }
}

/// The position and name of each column that has a name or holds anything.
fn columns<'a>(
    header: &'a Row,
    rows: &[Row],
    width: usize,
) -> Result<Vec<(usize, &'a str)>, String> {
    let mut names = HashSet::new();
    let mut columns = Vec::new();
    let line = header.line;
    for (index, name) in header.cells.iter().take(width).map(str::trim).enumerate() {
        if name.is_empty() && rows.iter().all(|row| is_blank(&row.cells[index])) {
            continue;
        }
        // Data frames leave their first column, the index, unnamed.
        if name.is_empty() && index > 0 {
            return Err(format!(
                "column {} has no name on line {line}; name it, remove a title above the header, \
                 or set `has_header: false`",
                index + 1
            ));
        }
        if !names.insert(name) {
            let name = excerpt(name);
            return Err(format!("two columns on line {line} are named `{name}`"));
        }
        columns.push((index, name));
    }
    Ok(columns)
}

pub(super) struct Layout<'a> {
    pub has_header: bool,
    /// The columns that come first. Any others follow in the order of their names.
    pub columns: Vec<&'a str>,
    /// Whether text that a spreadsheet would run is marked as text.
    pub formula_guard: bool,
}

/// Writes an array of objects or of arrays. A lone object is one row.
pub(super) fn write(data: &Value, layout: &Layout) -> Result<String, String> {
    let rows = match data {
        Value::Array(rows) => rows.as_slice(),
        _ => std::slice::from_ref(data),
    };
    let positional = rows.first().is_some_and(Value::is_array);
    let fits = |row: &Value| {
        if positional {
            row.is_array()
        } else {
            row.is_object()
        }
    };
    if let Some(index) = rows.iter().position(|row| !fits(row)) {
        return Err(format!(
            "rows are all objects or all arrays, but row {} is {}",
            index + 1,
            excerpt(&rows[index].to_string())
        ));
    }
    let header = header(rows, &layout.columns);
    if rows.len().saturating_mul(header.len()) > MAX_VALUES {
        return Err(format!("it would have more than {MAX_VALUES} cells"));
    }
    let mut writer = WriterBuilder::new().flexible(true).from_writer(Vec::new());
    let mut write_row = |cells: &mut dyn Iterator<Item = Cow<str>>| {
        let cells = cells.map(|cell| {
            if layout.formula_guard && is_formula(&cell) {
                format!("'{cell}")
            } else {
                cell.into_owned()
            }
        });
        writer
            .write_record(cells)
            .map_err(|error| error.to_string())
    };
    if layout.has_header && !header.is_empty() {
        write_row(&mut header.iter().copied().map(Cow::Borrowed))?;
    }
    for row in rows {
        match row {
            Value::Array(cells) => write_row(&mut cells.iter().map(cell))?,
            _ => write_row(&mut header.iter().map(|name| cell(&row[name])))?,
        }
    }
    let bytes = writer.into_inner().map_err(|error| error.to_string())?;
    String::from_utf8(bytes).map_err(|error| error.to_string())
}

fn header<'a>(rows: &'a [Value], first: &[&'a str]) -> Vec<&'a str> {
    let objects = rows.iter().filter_map(Value::as_object);
    let keys: BTreeSet<_> = objects.flat_map(|row| row.keys()).collect();
    let names = first
        .iter()
        .copied()
        .chain(keys.into_iter().map(String::as_str));
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}

fn cell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => Cow::Borrowed(""),
        other => plain_text(other),
    }
}

fn is_formula(cell: &str) -> bool {
    let text = cell.trim_start();
    match text.strip_prefix(['+', '-']) {
        Some(unsigned) => !is_number(unsigned.trim_end()),
        None => text.starts_with(['=', '@']) || cell.starts_with(['\t', '\r']),
    }
}

/// Whether `text` is a number, with commas for its decimals or its thousands or with none.
fn is_number(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && text.replace(',', "").parse::<f64>().is_ok()
}
