//! Finds what separates the cells of a CSV table, or refuses to guess.

use std::sync::LazyLock;

use html5ever::data::NAMED_ENTITIES;
use regex::Regex;

/// The rows that the separator is judged by.
const SAMPLE_ROWS: usize = 100;

/// A whole cell that is a number with a decimal comma.
static DECIMAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^ [-+−\p{Sc}\s]*
        ( [0-9]+ | [0-9]{1,3} ([.'’\s] [0-9]{3})+ ) , [0-9]+
        \s* ( [\p{L}\p{Sc}%°] [^\s,]{0,4} \s* )? $  # a short unit, or an exponent";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The separator, and the table without Excel's `sep=` line.
pub(super) fn find(text: &str) -> Result<(u8, &str), String> {
    if let Some(declared) = declared(text) {
        return Ok(declared);
    }
    let rows = sample(text);
    let Some(first) = rows.first() else {
        return Ok((b',', text));
    };
    // Of equals the last wins, and that is the comma.
    let marks = [b'\t', b';', b','].into_iter();
    let separator = match marks.max_by_key(|&mark| count(first, mark)) {
        Some(mark @ (b'\t' | b';')) => mark,
        _ if first.contains(',') => comma_or_rival(&rows)?,
        _ => check_single_column(&rows).map(|()| b',')?,
    };
    Ok((separator, text))
}

fn declared(text: &str) -> Option<(u8, &str)> {
    let (line, table) = text.split_at(text.find(['\r', '\n'])?);
    let quoted = line
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    match quoted.unwrap_or(line).strip_prefix("sep=")?.as_bytes() {
        &[separator] => Some((separator, table)),
        _ => None,
    }
}

/// The first rows that hold anything, less quoted text and the marks that plainly separate nothing.
fn sample(text: &str) -> Vec<String> {
    let (mut rows, mut row) = (Vec::new(), String::new());
    let mut is_quoted = false;
    for character in text.trim_start().chars().chain(['\n']) {
        match character {
            // Inside a cell, as in `5" pipe`, a quote opens nothing.
            '"' if is_quoted || row.is_empty() || row.ends_with(['\t', ';', ',', ' ', '"']) => {
                is_quoted = !is_quoted;
                row.push('"');
            }
            _ if is_quoted => {}
            '\t' if row.ends_with(',') => {}
            ';' if ends_in_entity(&row) => row.push('_'),
            '\r' | '\n' if row.trim_matches(['\t', ';', ',', ' ']).is_empty() => row.clear(),
            '\r' | '\n' => rows.push(std::mem::take(&mut row)),
            _ => row.push(character),
        }
        if rows.len() == SAMPLE_ROWS {
            break;
        }
    }
    // A quote that is never closed is reported later, and its row still tells the separator.
    rows.extend((!row.is_empty()).then_some(row));
    rows
}

/// Whether a semicolon after `text` would close one of HTML's entities: `&amp;`, but not `R&D;`.
fn ends_in_entity(text: &str) -> bool {
    let before =
        text.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '#');
    let name = &text[before.len()..];
    before.ends_with('&')
        && (name.starts_with('#') || NAMED_ENTITIES.contains_key(&format!("{name};")))
}

fn count(row: &str, mark: u8) -> usize {
    row.matches(char::from(mark)).count()
}

/// Whether every row has as many of `mark`.
fn is_even(rows: &[String], mark: u8) -> bool {
    (rows.iter()).all(|row| count(row, mark) == count(&rows[0], mark))
}

/// Each row, less the marks that only end it.
fn trimmed(rows: &[String], mark: u8) -> impl Iterator<Item = &str> {
    (rows.iter()).map(move |row| row.trim_end_matches([mark.into(), ' ']))
}

/// Commas lead the first row, but they may be those of decimals and names, between other marks.
fn comma_or_rival(rows: &[String]) -> Result<u8, String> {
    let is_rival = |&mark: &u8| {
        rows.iter().all(|row| count(row, mark) > 0)
            && trimmed(rows, mark).any(|row| count(row, mark) > 0)
    };
    let Some(rival) = [b'\t', b';'].into_iter().find(is_rival) else {
        return Ok(b',');
    };
    let cells = || rows.iter().flat_map(|row| row.split(char::from(rival)));
    let commas_are_text = cells().all(|cell| is_prose(cell, ',') || DECIMAL.is_match(cell));
    let has_decimals = cells().any(|cell| DECIMAL.is_match(cell));
    let is_tied = count(&rows[0], b',') == count(&rows[0], rival);
    if commas_are_text && (rival == b'\t' || has_decimals)
        || is_even(rows, rival) && !is_even(rows, b',')
    {
        Ok(rival)
    } else if is_even(rows, rival) && (has_decimals || commas_are_text && is_tied) {
        let (name, line) = names(rival);
        Err(format!(
            "either commas or {name} may separate its cells; start it with the line `sep=,` or {line}"
        ))
    } else {
        Ok(b',')
    }
}

/// Whether a space follows each `mark`, as in a sentence.
fn is_prose(text: &str, mark: char) -> bool {
    text.split(mark).skip(1).all(|rest| rest.starts_with(' '))
}

/// The first row has one cell. If most rows are split alike, it is a title.
fn check_single_column(rows: &[String]) -> Result<(), String> {
    for mark in [b'\t', b';'] {
        let is_split = |row: &&String| count(row, mark) > 0;
        let table = &rows.iter().filter(is_split).cloned().collect::<Vec<_>>();
        // A later row of one cell may be a footer or a sign of one column, so it takes more rows.
        let fewest = if rows.ends_with(table) { 2 } else { 3 };
        if table.len() >= rows.len().div_ceil(2).max(fewest)
            && is_even(table, mark)
            && !trimmed(table, mark).all(|row| is_prose(row, mark.into()))
        {
            let (name, _) = names(mark);
            return Err(format!(
                "it seems to be a title above cells that {name} separate; remove the title, or \
                 start it with the line `sep=,` if it has one column"
            ));
        }
    }
    Ok(())
}

/// What a message calls a separator, and the line that declares it.
fn names(mark: u8) -> (&'static str, &'static str) {
    match mark {
        b';' => ("semicolons", "`sep=;`"),
        _ => ("tabs", "`sep=` and a tab"),
    }
}
