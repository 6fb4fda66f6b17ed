//! Names the no-break spaces behind a finding. Text pasted from a web page often has them, and they
//! look like spaces and are not.

use crate::yaml::{Document, Kind, Style};
use crate::{Diagnostic, Edit, Fix, Span, edit};

const NO_BREAK: char = '\u{a0}';
/// How many of a line's no-break spaces are looked at.
const MAX_SPACES: usize = 128;

/// Gives `finding` the help and the fix for those on its line that stand where syntax wants a space.
pub(super) fn explain(document: &Document, finding: &mut Diagnostic) {
    let is_in_expression = finding.code == "NIKA-VAR-005";
    if !is_in_expression && !finding.code.starts_with("NIKA-PARSE") {
        return;
    }
    let text = document.text();
    let line = edit::line_at(text, finding.span.start);
    let is_to_blame = |space: &Span| {
        let scalar = document.nodes_at(space.start + 1).pop();
        if let Some(scalar) = scalar.filter(|node| node.kind() == Kind::String) {
            return finding.span.contains(*space)
                && (is_in_expression || scalar.style() == Style::Plain);
        }
        let before = text[line.start..space.start].trim_end_matches([' ', NO_BREAK]);
        before.is_empty() || before.ends_with([':', '-'])
    };
    let edits: Vec<Edit> = text[line.range()]
        .match_indices(NO_BREAK)
        .take(MAX_SPACES)
        .map(|(at, space)| Span::new(line.start + at, line.start + at + space.len()))
        .filter(is_to_blame)
        .map(|space| Edit::replace(space, " "))
        .collect();
    if !edits.is_empty() {
        let help = "this line has a no-break space (U+00A0), which does not count as a space";
        finding.help = Some(help.to_owned());
        finding.fixes = vec![Fix::suggested("Use ordinary spaces", edits)];
    }
}
