//! Finds what separates the cells of a CSV table, or refuses to guess.

/// The rows that the separator is judged by.
const SAMPLE_ROWS: usize = 100;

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

/// The first rows that hold anything, less what they have between quotes.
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

fn count(row: &str, mark: u8) -> usize {
    row.matches(char::from(mark)).count()
}

/// Commas lead the first row, but they may be those of decimals and names, between other marks.
fn comma_or_rival(rows: &[String]) -> Result<u8, String> {
    let is_in_every_row = |mark: &u8| rows.iter().all(|row| count(row, *mark) > 0);
    let Some(rival) = [b'\t', b';'].into_iter().find(is_in_every_row) else {
        return Ok(b',');
    };
    let is_even = |mark| (rows.iter()).all(|row| count(row, mark) == count(&rows[0], mark));
    let cells = || rows.iter().flat_map(|row| row.split(char::from(rival)));
    let commas_are_text = cells().all(|cell| is_decimal(cell) || is_prose(cell, ','));
    let has_decimals = cells().any(is_decimal);
    if commas_are_text && (rival == b'\t' || has_decimals) || !is_even(b',') && is_even(rival) {
        Ok(rival)
    } else if !commas_are_text
        && (count(&rows[0], b',') > count(&rows[0], rival)
            || !is_even(rival)
            || rows.iter().all(|row| is_prose(row, rival.into())))
    {
        Ok(b',')
    } else {
        let (name, line) = names(rival);
        Err(format!(
            "either commas or {name} may separate its cells; start it with the line `sep=,` or {line}"
        ))
    }
}

/// Whether the one comma of `cell` lies between digits.
fn is_decimal(cell: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    cell.split_once(',').is_some_and(|(whole, part)| {
        whole.ends_with(is_digit) && part.starts_with(is_digit) && !part.contains(',')
    })
}

/// Whether a space follows each `mark`, as in a sentence.
fn is_prose(text: &str, mark: char) -> bool {
    text.split(mark).skip(1).all(|rest| rest.starts_with(' '))
}

/// The first row has one cell. If most others are split alike, it is a title and no header.
fn check_single_column(rows: &[String]) -> Result<(), String> {
    for mark in [b'\t', b';'] {
        let table = rows.chunk_by(|a, b| count(a, mark) == count(b, mark));
        let mut table = table.filter(|run| count(&run[0], mark) > 0);
        if let (Some(table), None) = (table.next(), table.next())
            && table.len() >= rows.len().div_ceil(2).max(2)
            && !table.iter().all(|row| is_prose(row, mark.into()))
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
