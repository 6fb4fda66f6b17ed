//! A workflow's findings, each with the source that it points at.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use holdpoint_language::{Checked, Diagnostic, Span, Workflow};

use super::{Inert, InertLines};

/// How many lines of a long span are shown.
const MAX_LINES: usize = 4;
/// Longer excerpts, as from a file on one line, are left out.
const MAX_EXCERPT_BYTES: usize = 2048;

/// The errors of `checked`, styled for a terminal.
pub(crate) fn errors(checked: &Checked) -> String {
    render(&checked.workflow, &Level::ERROR, &checked.errors)
}

/// The lints of `checked`, styled for a terminal.
pub(crate) fn lints(checked: &Checked) -> String {
    render(&checked.workflow, &Level::WARNING, &checked.lints)
}

fn render(workflow: &Workflow, level: &Level, findings: &[Diagnostic]) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let source = Source::new(workflow);
    let render = |finding: &Diagnostic| {
        let code = finding.codes().collect::<Vec<_>>().join(", ");
        let title = level
            .clone()
            .primary_title(Inert(&finding.message).to_string())
            .id(code);
        // Another file is not quoted, as it may be private. The message gives its name and line.
        let related = finding
            .related
            .iter()
            .filter(|related| related.file.is_none())
            .map(|related| source.excerpt(related.span, Some(&related.message)));
        let help = finding
            .help
            .iter()
            .map(|help| Level::HELP.message(InertLines(help).to_string()));
        let group = Group::with_title(title)
            .element(source.excerpt(finding.span, None))
            .elements(related)
            .elements(help);
        Renderer::styled().render(&[group]) + "\n\n"
    };
    findings.iter().map(render).collect()
}

/// A text, indexed so that an excerpt costs only its own length.
struct Source<'a> {
    path: String,
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Source<'a> {
    fn new(workflow: &'a Workflow) -> Self {
        let text = workflow.text();
        let later_lines = text
            .match_indices('\n')
            .map(|(at, _)| at + 1)
            .filter(|&start| start < text.len());
        Self {
            path: super::path(&workflow.path),
            text,
            line_starts: [0].into_iter().chain(later_lines).collect(),
        }
    }

    /// The lines of `span`, marked as the finding itself, or with a `label` as its context.
    fn excerpt(&self, span: Span, label: Option<&str>) -> Element<'_> {
        let line_of = |offset| self.line_starts.partition_point(|&start| start <= offset) - 1;
        let first = line_of(span.start);
        let last = line_of(span.end).min(first + MAX_LINES - 1);
        let start = self.line_starts[first];
        let end = self
            .line_starts
            .get(last + 1)
            .copied()
            .unwrap_or(self.text.len());
        let lines = self.text[start..end].trim_end_matches(['\r', '\n']);
        if lines.is_empty() || lines.len() > MAX_EXCERPT_BYTES {
            return Origin::path(&self.path).line(first + 1).into();
        }
        let within = |offset: usize| (offset - start).min(lines.len());
        let kind = if label.is_some() {
            AnnotationKind::Context
        } else {
            AnnotationKind::Primary
        };
        let mark = kind
            .span(within(span.start)..within(span.end))
            .label(label.map(|label| Inert(label).to_string()));
        // The renderer disarms the other controls. This stand-in has the same length in bytes.
        let lines = lines.replace(|letter| ('\u{80}'..='\u{9f}').contains(&letter), "¤");
        Snippet::source(lines)
            .path(&self.path)
            .line_start(first + 1)
            .annotation(mark)
            .into()
    }
}
