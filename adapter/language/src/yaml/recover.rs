//! Gets past syntax errors, by turning the line at fault into spaces and parsing again.
//!
//! The parser often notices a mistake some lines after it was made. So several lines are tried, and
//! the repair that lets the parser get furthest names the culprit. Last comes a whole block, if the
//! key above it is half typed.

use std::sync::Arc;

use super::build::{Attempt, SyntaxError, attempt};
use super::{Document, MAX_DOCUMENT_BYTES};
use crate::edit::line_at;
use crate::{Diagnostic, Edit, Fix, Span};

const MAX_REPAIRS: usize = 20;
/// How many bytes may be parsed in all. Past it, the tree ends at the next error.
const BUDGET: usize = 16 * MAX_DOCUMENT_BYTES;

pub(super) fn parse(text: &Arc<str>, earlier: Option<&Document>) -> (Document, Vec<Diagnostic>) {
    let mut best = attempt(text, Arc::clone(text), earlier);
    let mut errors = Vec::new();
    let mut damage = Vec::new();
    let mut tries = BUDGET / text.len().max(1);
    while let Some(error) = best.error.take() {
        if errors.len() == MAX_REPAIRS {
            tries = 0;
        }
        let Some((blanked, repaired)) = best_repair(&best.document, earlier, &error, &mut tries)
        else {
            errors.push(report(text, &error, line_at(text, error.at)));
            damage.push(Span::new(error.parsed_to, text.len()));
            break;
        };
        let line = line_at(text, blanked.start);
        // One mistake, such as a missing `|`, can spoil every line of a block.
        let follows = |last: &Span| {
            let gap = text.get(last.end..line.start);
            gap.is_some_and(|gap| gap.trim_ascii().is_empty())
        };
        if !damage.last().is_some_and(follows) {
            errors.push(report(text, &error, line));
        }
        damage.push(line.to(line_at(text, blanked.end)));
        best = repaired;
    }
    best.document.damage.append(&mut damage);
    best.findings.append(&mut errors);
    (best.document, best.findings)
}

fn best_repair(
    failed: &Document,
    earlier: Option<&Document>,
    error: &SyntaxError,
    tries: &mut usize,
) -> Option<(Span, Attempt)> {
    let Document { text, input, .. } = failed;
    let mut best = None;
    let mut furthest = error.at.max(error.parsed_to);
    let lines = suspects(input, error).into_iter();
    let block = std::iter::once_with(|| headless_block(input, error.at)).flatten();
    for span in lines.flat_map(|line| repairs(input, line)).chain(block) {
        if *tries == 0 {
            break;
        }
        *tries -= 1;
        let repaired = attempt(text, blank(input, span), earlier.or(Some(failed)));
        match &repaired.error {
            None => return Some((span, repaired)),
            Some(next) if next.at > furthest => {
                furthest = next.at;
                best = Some((span, repaired));
            }
            Some(_) => {}
        }
    }
    best
}

/// The lines that may be at fault, without their indentation, the likeliest first.
fn suspects(input: &str, error: &SyntaxError) -> Vec<Span> {
    let has_content = |line: &Span| has_content(input, *line);
    let trimmed = |offset| content(input, line_at(input, offset));
    let previous = lines_above(input, error.at).next();
    let unparsed = input[error.parsed_to..].trim_ascii_start();
    let is_bare_word = |line: &Span| {
        let line = &input[line.range()];
        !line.contains(':') && !line.starts_with('-') || line.starts_with("$schema")
    };
    // A tab in the indentation is blamed on the value that ends the line before.
    let next_line = input[error.at..].find('\n').map(|at| error.at + at + 1);
    let tabbed =
        next_line.filter(|&start| input[start..].trim_start_matches(' ').starts_with('\t'));
    let candidates = [
        tabbed.map(trimmed),
        error.open_flow.map(trimmed),
        previous.filter(is_bare_word),
        Some(trimmed(error.at)),
        previous,
        Some(trimmed(input.len() - unparsed.len())),
        Some(trimmed(error.parsed_to)),
    ];
    let mut lines = Vec::new();
    for line in candidates.into_iter().flatten().filter(has_content) {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}

/// A key that is still being typed at or above the error, with all that is indented under it.
fn headless_block(input: &str, error: usize) -> Option<Span> {
    let indent = |line: Span| line.start - line_at(input, line.start).start;
    let is_word = |line: &Span| {
        let mut letters = input[line.range()].chars();
        !line.is_empty() && letters.all(|letter| letter.is_alphanumeric() || letter == '_')
    };
    let mut inner = usize::MAX;
    let enclosing = lines_above(input, error).filter(|&line| {
        let encloses = indent(line) < inner;
        inner = inner.min(indent(line));
        encloses
    });
    let own = Some(content(input, line_at(input, error))).filter(is_word);
    let key = enclosing.filter(is_word).last().or(own)?;
    let next = |line: &Span| {
        let rest = input[line_at(input, line.end).end..].trim_ascii_start();
        (!rest.is_empty()).then(|| content(input, line_at(input, input.len() - rest.len())))
    };
    let below = std::iter::successors(next(&key), next).filter(|&line| has_content(input, line));
    let last = below
        .take_while(|&line| indent(line) > indent(key))
        .last()?;
    Some(key.to(last))
}

/// The content of each line above `offset` that has any, the nearest first.
fn lines_above(input: &str, offset: usize) -> impl Iterator<Item = Span> {
    let above = |line: &Span| line.start.checked_sub(1).map(|end| line_at(input, end));
    std::iter::successors(above(&line_at(input, offset)), above)
        .map(|line| content(input, line))
        .filter(|&line| has_content(input, line))
}

fn has_content(input: &str, content: Span) -> bool {
    !matches!(input[content.range()].as_bytes(), [] | [b'#', ..])
}

/// What to blank in `line`, least first: an unclosed quote, the value, then all of it.
fn repairs(input: &str, line: Span) -> impl Iterator<Item = Span> {
    let value = input[line.range()]
        .find(": ")
        .map(|colon| line.start + colon + 2);
    let quote = value.filter(|&at| input[at..line.end].starts_with(['"', '\'']));
    let quote = quote.filter(|&at| !input[at + 1..line.end].contains(&input[at..=at]));
    let whole = line_at(input, line.start);
    let spans = [
        quote.map(|at| Span::new(at, at + 1)),
        value.map(|at| Span::new(at, line.end)),
    ];
    spans.into_iter().flatten().chain([whole])
}

fn content(text: &str, line: Span) -> Span {
    let rest = text[line.range()].trim_start_matches([' ', '\t', '\u{feff}']);
    let start = line.end - rest.len();
    Span::new(start, start + rest.trim_ascii_end().len())
}

fn blank(input: &str, span: Span) -> Arc<str> {
    let space = |byte| {
        if matches!(byte, b'\r' | b'\n') {
            char::from(byte)
        } else {
            ' '
        }
    };
    let spaces: String = input[span.range()].bytes().map(space).collect();
    [&input[..span.start], &spaces, &input[span.end..]]
        .concat()
        .into()
}

fn report(text: &str, error: &SyntaxError, line: Span) -> Diagnostic {
    let culprit = content(text, line);
    let written = &text[culprit.range()];
    let is_inside = culprit.start <= error.at && error.at < culprit.end;
    let span = Span::new(
        if is_inside { error.at } else { culprit.start },
        culprit.end,
    );
    let finding = Diagnostic::new(
        "NIKA-PARSE-001",
        span,
        format!("this is not valid YAML: {}", error.message),
    );
    if written.starts_with("$schema") {
        let fix = Fix::safe("Make it a comment", vec![Edit::insert(culprit.start, "# ")]);
        finding
            .with_help("this looks like an editor's modeline that lost its `#`")
            .with_fix(fix)
    } else if written.starts_with("```") {
        finding.with_help("remove the Markdown fence that was copied with the workflow")
    } else if text[line.start..culprit.start].contains('\t') {
        finding.with_help("indent with spaces, not tabs")
    } else if written.contains("${{") && !written.contains(['"', '\'']) {
        finding
            .with_help("quote a value that has `${{ }}` inside brackets or braces, or beside `: `")
    } else {
        finding
    }
}
